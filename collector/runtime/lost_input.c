#include "collector/runtime/lost_input.h"

#include "collector/runtime/memory.h"
#include "common/unwind/effect.h"

enum {
    MOST_STEPS = 32, /* backwards, in one function */
    LARGEST_FUNCTION = 1 << 16,
    LARGEST_FRAME = 4096, /* beyond, the frame pointer is taken for a mere variable */
    REMEMBERED = 256,
    REGISTER_RESULT = 0,
};

/* NEAR is how far a jump may come from that find_transfer does not see. On aarch64 it could come
 * from further, but no compiler lets it leave its function. Nothing there shows that the thread has
 * made the system call, so AFTER_CALL extends the code that no jump may lead to. */
#if defined(__x86_64__)
enum { CHANGED_BY_CALL = 0x805 /* rax, rcx and r11 */, RED_ZONE = 128, NEAR = 256, AFTER_CALL = 0 };
#else
enum { CHANGED_BY_CALL = 0x1, RED_ZONE = 0, NEAR = 1024, AFTER_CALL = SYSTEM_CALL_SIZE };
#endif

/* The instructions that lie just before some place. */
struct approach {
    uint64_t addresses[MOST_STEPS]; /* a ring */
    uint32_t count;                 /* of all that were put there */
    uint64_t entry;                 /* of the function */
};

/* False if the function has an indirect jump, which could lead to any of them. */
static bool read_approach(const struct code_object *object, uint64_t place,
                          struct approach *approach)
{
    const struct span *text = code_object_text(object, place);
    struct frame_description function;
    if (!text || !eh_frame_find(&object->index, &object->frames, place, &function) ||
        function.end - function.start > LARGEST_FUNCTION)
        return false;
    *approach = (struct approach){.entry = function.start};
    bool has_met_place = false;
    struct effect effect;
    for (uint64_t at = function.start; at < function.end; at += effect.length) {
        if (!effect_at(text, at, &effect) || effect.flow == FLOW_INDIRECT_JUMP)
            return false;
        has_met_place |= at == place;
        if (at < place)
            approach->addresses[approach->count++ % MOST_STEPS] = at;
    }
    return has_met_place;
}

/* Whether the code around `last` may jump to a place from `first` to there. Where it has no tables,
 * decoding falls in step before it comes within reach. */
static bool has_near_jump(const struct code_object *object, uint64_t first, uint64_t last)
{
    const struct span *text = code_object_text(object, first);
    struct frame_description function;
    struct effect effect;
    for (uint64_t at = first - NEAR; at < last + NEAR;) {
        if (!eh_frame_find(&object->index, &object->frames, at, &function))
            function = (struct frame_description){.start = at, .end = at + INSTRUCTION_ALIGNMENT};
        if (function.end - function.start > LARGEST_FUNCTION)
            return true;
        for (at = function.start; at < function.end; at += effect.length)
            if (!effect_at(text, at, &effect))
                effect.length = INSTRUCTION_ALIGNMENT;
            else if (effect.flow != FLOW_CALL && effect.target - first <= last - first)
                return true;
    }
    return false;
}

/* Whether any direct jump or call leads to a place from `first` to `last`. No call counts that
 * leads to `entry`. */
static bool has_other_way_in(const struct code_object *object, uint64_t first, uint64_t last,
                             uint64_t entry)
{
    const struct span *text = code_object_text(object, first);
    return has_near_jump(object, first, last) || find_transfer(text, FLOW_JUMP, first, last) ||
           find_transfer(text, FLOW_CALL, first + (first == entry), last);
}

/* To look at all the code is slow, so what was found is remembered, as a hash. */
static _Atomic uint64_t verdicts[REMEMBERED];

static uint64_t verdict_on(const struct code_object *object, uint64_t place, uint64_t cleared_from)
{
    return mix64(mix64(mix64(object->identity) ^ place) ^ cleared_from);
}

/* The machine, as far as it can be taken back. The input is what `wanted` then held, plus `added`.
 */
struct trace {
    struct registers registers;
    uint64_t highest_store; /* since then */
    uint32_t wanted;
    uint64_t added, mask;
    enum { SEARCHING, FOUND, LOST } state;
    uint64_t value; /* once found */
};

static bool is_known(const struct trace *trace, uint32_t reg)
{
    return trace->registers.known & REGISTER_BIT(reg);
}

/* A word of the stack, which no other thread changes. */
static bool read_slot(struct trace *trace, const struct move *load, size_t size)
{
    const uint64_t base = trace->registers.value[load->base];
    const uint64_t address = base + (uint64_t)load->offset;
    return is_known(trace, load->base) && is_known(trace, REGISTER_SP) &&
           (load->base == REGISTER_SP || load->base == REGISTER_FP) &&
           base - trace->registers.value[REGISTER_SP] < LARGEST_FRAME &&
           address > trace->highest_store && memory_read(address, &trace->value, size);
}

static void note_store(struct trace *trace, uint32_t base, int64_t offset)
{
    const uint64_t last = is_known(trace, base) ? trace->registers.value[base] + (uint64_t)offset +
                                                      sizeof(uint64_t) - 1
                                                : UINT64_MAX;
    trace->highest_store = last > trace->highest_store ? last : trace->highest_store;
}

static void undo_move(struct trace *trace, const struct move *move, bool is_narrow)
{
    struct registers *registers = &trace->registers;
    const uint64_t offset = (uint64_t)move->offset;
    if (move->kind == MOVE_STORE) {
        note_store(trace, move->base, move->offset);
        return;
    }
    if (move->kind == MOVE_ADD && move->base == move->reg && !is_narrow)
        registers->value[move->reg] -= offset;
    else
        registers->known &= ~REGISTER_BIT(move->reg);
    if (move->reg != trace->wanted || trace->state != SEARCHING)
        return;
    trace->mask &= is_narrow ? UINT32_MAX : UINT64_MAX;
    if (move->kind == MOVE_ADD) {
        trace->wanted = move->base;
        trace->added += offset;
    } else if (move->kind == MOVE_CONSTANT) {
        trace->value = offset;
        trace->state = FOUND;
    } else {
        const size_t size = is_narrow ? sizeof(uint32_t) : sizeof(uint64_t);
        trace->state = move->kind == MOVE_LOAD && read_slot(trace, move, size) ? FOUND : LOST;
    }
}

static void undo(struct trace *trace, const struct effect *effect)
{
    if (effect->has_narrow_move) {
        undo_move(trace, &effect->narrow_move, true);
    } else if (effect->is_partial || effect->clobbered & REGISTER_BIT(trace->wanted) ||
               (effect->flow != FLOW_NEXT && effect->flow != FLOW_BRANCH)) {
        trace->state = LOST;
    } else {
        trace->registers.known &= ~effect->clobbered;
        trace->highest_store = effect->has_other_store ? UINT64_MAX : trace->highest_store;
        for (uint32_t i = effect->move_count; i--;)
            undo_move(trace, &effect->moves[i], false);
    }
    if (trace->state == SEARCHING && is_known(trace, trace->wanted)) {
        trace->value = trace->registers.value[trace->wanted];
        trace->state = FOUND;
    }
}

/* From the instruction at `place`. Nothing may lead to a later one up to `last` either. If it is
 * still searching then, it has come to `*entry`. */
static void trace_back(const struct code_object *object, uint64_t place, uint64_t last,
                       struct trace *trace, uint64_t *entry)
{
    const uint64_t hopeless = verdict_on(object, place, 0);
    _Atomic uint64_t *verdict = &verdicts[hopeless % REMEMBERED];
    struct approach approach;
    if (*verdict == hopeless || !read_approach(object, place, &approach)) {
        *verdict = hopeless;
        trace->state = LOST;
        return;
    }
    const struct span *text = code_object_text(object, place);
    uint64_t at = place;
    for (uint32_t steps = 1; trace->state == SEARCHING && at > approach.entry; steps++) {
        at = approach.addresses[(approach.count - steps) % MOST_STEPS];
        struct effect effect;
        if (steps <= MOST_STEPS && effect_at(text, at, &effect))
            undo(trace, &effect);
        else
            trace->state = LOST;
    }
    const uint64_t first = trace->state == SEARCHING ? at : at + 1;
    const uint64_t cleared = verdict_on(object, place, first);
    if (trace->state != LOST && *verdict != cleared) {
        const bool is_hopeless = has_other_way_in(object, first, last, approach.entry);
        *verdict = is_hopeless ? hopeless : cleared;
        trace->state = is_hopeless ? LOST : trace->state;
    }
    *entry = approach.entry;
}

/* From a function's entry to the call of it, which must be direct. Returns its place, or 0. */
static uint64_t undo_call(const struct code_object *object, struct trace *trace, uint64_t entry)
{
    uint64_t next = 0;
#if defined(__x86_64__)
    enum { DIRECT_CALL_SIZE = 5 };
    if (is_known(trace, REGISTER_SP))
        memory_read(trace->registers.value[REGISTER_SP], &next, sizeof next);
    note_store(trace, REGISTER_SP, 0);
    trace->registers.value[REGISTER_SP] += CALL_PUSHES;
#else
    enum { DIRECT_CALL_SIZE = 4 };
    if (is_known(trace, REGISTER_LINK))
        next = trace->registers.value[REGISTER_LINK];
    trace->registers.known &= ~REGISTER_BIT(REGISTER_LINK);
#endif
    const struct span *text = code_object_text(object, next - 1);
    return text && direct_callee(text, next) == entry ? next - DIRECT_CALL_SIZE : 0;
}

bool lost_input_find(const struct code_object *object, const struct registers *registers,
                     uint64_t *input)
{
    struct trace trace = {.registers = *registers, .wanted = REGISTER_RESULT, .mask = UINT64_MAX};
    trace.registers.known &= ~(uint32_t)CHANGED_BY_CALL;
    note_store(&trace, REGISTER_SP, -RED_ZONE - (int64_t)sizeof(uint64_t)); /* a signal frame */
    uint64_t entry = 0;
    const uint64_t place = registers->pc - SYSTEM_CALL_SIZE;
    trace_back(object, place, place + AFTER_CALL, &trace, &entry);
    if (trace.state == SEARCHING) { /* glibc makes many of its calls in one function, from 2.41 */
        const uint64_t call = undo_call(object, &trace, entry);
        trace_back(object, call, call, &trace, &entry);
    }
    *input = (trace.value + trace.added) & trace.mask;
    return trace.state == FOUND;
}
