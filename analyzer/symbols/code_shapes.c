#include "analyzer/symbols/code_shapes.h"

#include "analyzer/symbols/function_code.h"

#define SOME_IN_FRAME 0.1 /* of a function's instructions, like the next two */
#define MUCH_IN_FRAME 0.2
#define MANY_RELOADS 0.05

enum {
    LONGEST_LOOP = 128, /* in instructions, like the next three */
    LONGEST_WAIT = 16,
    SHORTEST_JUDGED_FUNCTION = 8,
    RELOAD_REACH = 16,
};

struct loop {
    const struct function_code *code;
    size_t first, count, at;
    struct register_use uses[LONGEST_LOOP];
    uint32_t written; /* the registers that it changes */
    uint32_t carried; /* those of them that one turn reads from the turn before */
};

static const struct instruction *instruction_in(const struct loop *loop, size_t index)
{
    return &loop->code->instructions[loop->first + index];
}

/* The shortest stretch around the address that ends in a branch back to its start. */
static bool find_loop(struct load_object *object, uint64_t address, struct loop *loop)
{
    const struct function_code *code = function_code_at(object, address);
    const size_t at = code ? function_code_find(code, address) : 0;
    *loop = (struct loop){.code = code};
    for (size_t last = at; code && last < MIN(code->count, at + LONGEST_LOOP); last++) {
        const struct instruction *branch = &code->instructions[last];
        const size_t first = branch->control == CONTROL_BRANCH || branch->control == CONTROL_JUMP
                                 ? function_code_find(code, branch->target)
                                 : code->count;
        if (first <= at && last - first < (loop->count ? loop->count : LONGEST_LOOP)) {
            loop->first = first;
            loop->count = last - first + 1;
        }
    }
    if (!loop->count)
        return false;
    loop->at = at - loop->first;
    const struct span text = load_object_bytes(object, address);
    for (size_t i = 0; i < loop->count; i++) {
        loop->uses[i] =
            load_object_architecture(object)->registers(&text, instruction_in(loop, i)->address);
        loop->carried |= loop->uses[i].reads & ~loop->written;
        loop->written |= loop->uses[i].writes;
    }
    loop->carried &= loop->written;
    return true;
}

bool is_in_loop(struct load_object *object, uint64_t address)
{
    const struct function_code *code = function_code_at(object, address);
    for (size_t i = code ? function_code_find(code, address) : 0; code && i < code->count; i++) {
        const struct instruction *branch = &code->instructions[i];
        if (branch->control == CONTROL_BRANCH && branch->target <= address &&
            branch->target >= code->instructions[0].address)
            return true;
    }
    return false;
}

bool is_in_busy_wait(struct load_object *object, uint64_t address)
{
    struct loop loop;
    if (!find_loop(object, address, &loop) || loop.count > LONGEST_WAIT)
        return false;
    bool pauses = false, loads = false, does_more = loop.carried;
    for (size_t i = 0; i < loop.count; i++) {
        const struct instruction *instruction = instruction_in(&loop, i);
        const bool goes_on = instruction->control == CONTROL_NEXT ||
                             instruction->control == CONTROL_BRANCH || i + 1 == loop.count;
        /* What the pause is counted in may be elsewhere in the stretch. */
        pauses |= loop.uses[i].form == USE_PAUSE && i <= loop.at + 1 && loop.at <= i + 1;
        loads |= instruction->loads;
        does_more |= !goes_on || instruction->stores || loop.uses[i].has_other_registers ||
                     loop.uses[i].form == USE_SYSTEM_CALL;
    }
    return pauses || (loads && !does_more);
}

/* The registers whose values jump about from one turn to the next. */
struct scattering {
    uint32_t loaded, computed, striding;
    uint32_t steps[32]; /* for each that strides, the registers that it strides by */
};

static uint32_t with_bits(uint32_t mask, uint32_t bits, bool are_set)
{
    return are_set ? mask | bits : mask & ~bits;
}

static uint32_t steps_of(const struct scattering *scattering, uint32_t registers)
{
    uint32_t steps = 0;
    for (; registers; registers &= registers - 1)
        steps |= scattering->steps[__builtin_ctz(registers)];
    return steps;
}

static void scatter(const struct loop *loop, size_t index, struct scattering *so_far)
{
    const struct register_use *use = &loop->uses[index];
    const bool loads_anew = instruction_in(loop, index)->loads && use->address & loop->written;
    const bool is_carried = use->reads & use->writes & loop->carried;
    const uint32_t step =
        use->form == USE_SUM && is_carried && !(use->reads & ~use->writes & loop->written)
            ? use->reads & ~use->writes
            : 0;
    const bool strides = step || (use->form == USE_STEP && ABS(use->constant) >= SHORTEST_FAR_STEP),
               computes = !step && is_carried && (use->form == USE_OTHER || use->form == USE_SUM);
    const uint32_t steps = step | steps_of(so_far, use->reads);
    for (uint32_t left = use->writes; left; left &= left - 1)
        so_far->steps[__builtin_ctz(left)] = steps;
    so_far->loaded =
        with_bits(so_far->loaded, use->writes, loads_anew || use->reads & so_far->loaded);
    so_far->computed =
        with_bits(so_far->computed, use->writes, computes || use->reads & so_far->computed);
    so_far->striding =
        with_bits(so_far->striding, use->writes, strides || use->reads & so_far->striding);
}

/* What a load overwrites holds data afterwards, unless that is the next address, as in a list. */
static uint32_t witnesses_of(const struct loop *loop, size_t load)
{
    uint32_t written_elsewhere = 0;
    for (size_t i = 0; i < loop->count; i++)
        written_elsewhere |= i == load ? 0 : loop->uses[i].writes;
    return loop->uses[load].address & ~(loop->uses[load].writes & written_elsewhere);
}

struct scattered_load find_scattered_load(struct load_object *object, uint64_t address)
{
    struct loop loop;
    if (!find_loop(object, address, &loop))
        return (struct scattered_load){0};
    const size_t load =
        loop.at - (loop.at && instruction_in(&loop, loop.at)->control == CONTROL_BRANCH);
    struct scattering scattering = {0};
    for (size_t i = 0; i < loop.count + load; i++) /* a whole turn, and then up to the load */
        scatter(&loop, i % loop.count, &scattering);
    const struct register_use *use = &loop.uses[load];
    const uint32_t parts =
        instruction_in(&loop, load)->loads && use->pace != PACE_SLOW ? use->address : 0;
    const struct instruction *last = instruction_in(&loop, loop.count - 1);
    struct scattered_load found = {
        ADDRESS_IN_ORDER,          witnesses_of(&loop, load),         steps_of(&scattering, parts),
        use->pace == PACE_SUMMING, instruction_in(&loop, 0)->address, last->address + last->length};
    if (parts & scattering.loaded)
        found.address = ADDRESS_LOADED;
    else if (parts & scattering.computed) /* which may yet be a step of one element */
        found.address = found.is_summing ? ADDRESS_IN_ORDER : ADDRESS_COMPUTED;
    else if (parts & scattering.striding)
        found.address = ADDRESS_STRIDING;
    return found;
}

/* How a function keeps its variables. The shares are of its instructions. */
struct frame_use {
    double share;    /* that access a fixed place in its frame */
    double reloads;  /* that load what was in a register a moment before, with no call in between */
    bool shows_care; /* it aligns its loops, or uses registers that only an allocator reaches for */
};

static struct frame_use frame_use_of(struct load_object *object, uint64_t address, bool is_rust)
{
    const struct architecture *architecture = load_object_architecture(object);
    const struct function_code *code = function_code_at(object, address);
    struct frame_use result = {0};
    if (!code || code->count < SHORTEST_JUDGED_FUNCTION)
        return result;
    const struct span text = load_object_bytes(object, address);
    const uint32_t frame = is_rust ? architecture->stack_pointer : architecture->frame_pointer;
    const double one = 1.0 / (double)code->count;
    int64_t recent[RELOAD_REACH]; /* places in the frame */
    size_t recent_count = 0;
    for (size_t i = 0; i < code->count; i++) {
        const struct instruction *instruction = &code->instructions[i];
        const struct register_use use = architecture->registers(&text, instruction->address);
        result.shows_care |=
            use.writes & architecture->preserved || use.has_late_vectors || use.form == USE_PADDING;
        recent_count = code->is_target[i] ? 0 : recent_count;
        if (use.address != frame || (use.writes & frame)) /* a push is no variable */
            continue;
        bool is_reload = false;
        for (size_t j = 0; j < MIN(recent_count, RELOAD_REACH); j++)
            is_reload |= instruction->loads && recent[j] == use.displacement;
        recent[recent_count++ % RELOAD_REACH] = use.displacement;
        result.share += one;
        result.reloads += is_reload ? one : 0;
    }
    return result;
}

bool is_unoptimised(struct load_object *object, uint64_t address, bool is_rust)
{
    struct debug_info *info = load_object_debug_info(object);
    const char *producer = info ? debug_info_producer(info, address) : NULL;
    const char *level = producer ? g_strrstr(producer, " -O") : NULL;
    if (level && !g_str_has_prefix(level, " -O0"))
        return false;
    const struct frame_use use = frame_use_of(object, address, is_rust);
    /* gcc lists its options, but not those of a pragma. The shares are known only for x86-64. */
    if (level || (producer && g_str_has_prefix(producer, "GNU ") && strstr(producer, " -g")))
        return use.share >= SOME_IN_FRAME ||
               load_object_architecture(object) != &architecture_x86_64;
    /* An optimiser keeps that much in the frame only once the registers have run out, or across
     * calls. rustc does not reload, so its code is less sure to be told. */
    return use.share >= MUCH_IN_FRAME && !use.shows_care &&
           (is_rust || use.reloads >= MANY_RELOADS);
}
