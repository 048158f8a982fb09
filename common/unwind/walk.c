#include "common/unwind/walk.h"

#include "common/unwind/code_rule.h"
#include "common/unwind/effect.h"
#include "common/unwind/full_step.h"
#include "common/unwind/mended_rule.h"
#include "common/unwind/rule_cache.h"

enum {
    ENTRY_CODE_SIZE = 112, /* the loader's entry code has no tables, and is shorter than this */
    SCANNED_WORDS = 128,
    MAX_GUESSED_FRAME_SIZE = 1 << 20,
    MAX_HIDDEN_FRAMES = 1024,
    CALL_WINDOW = 16,
    MAX_LANDING_DEPTH = 4,
    MAX_PREFETCHED = 96,
};

struct walk {
    struct walk_target *target;
    struct registers *registers;
    const struct code_object *object; /* of the current frame; NULL in unknown memory */
    struct span extent;               /* of the code in `object` around that frame */
    bool was_interrupted;             /* the PC is the next instruction, not a return address */
    bool has_guessed;
    bool has_analysed;
    /* What a second try does otherwise. */
    bool prefers_frame_pointer; /* the first failed after code analysis */
    bool seeks_landing;         /* the first failed near its leaf */
};

static inline __attribute__((always_inline)) bool locate(struct location location, uint64_t cfa,
                                                         struct walk_target *target,
                                                         const struct registers *registers,
                                                         uint64_t *value)
{
    uint64_t base = cfa;
    if (location.base != BASE_CFA) {
        if (!(registers->known & REGISTER_BIT(location.base)))
            return false;
        base = registers->value[location.base];
    }
    *value = base + (uint64_t)(int64_t)location.offset;
    return location.mode == LOCATION_VALUE ||
           (location.mode == LOCATION_MEMORY && target_read_word(target, *value, value));
}

static inline __attribute__((always_inline)) bool
apply(const struct rule *rule, struct walk_target *target, struct registers *registers)
{
    uint64_t cfa, pc, fp = 0, base = 0;
    if (!locate(rule->cfa, 0, target, registers, &cfa))
        return false;
    cfa += (uint64_t)(int64_t)rule->cfa_addend;
    if (!locate(rule->return_address, cfa, target, registers, &pc))
        return false;
    const bool has_fp = locate(rule->fp, cfa, target, registers, &fp);
    const bool has_base = locate(rule->base, cfa, target, registers, &base);
    registers->pc = strip_signature(pc);
    registers->value[REGISTER_SP] = cfa;
    registers->value[REGISTER_FP] = fp;
    registers->value[REGISTER_BASE] = base;
    registers->known = REGISTER_BIT(REGISTER_SP) | (uint32_t)has_fp << REGISTER_FP |
                       (uint32_t)has_base << REGISTER_BASE;
    return true;
}

bool rule_apply(const struct rule *rule, struct walk_target *target, struct registers *registers)
{
    return apply(rule, target, registers);
}

/* `pc` is the instruction that runs next in this frame, and `lookup` is inside the current one. */
static struct rule derive_rule(const struct code_object *object, uint64_t pc, uint64_t lookup)
{
    const struct span *text = code_object_text(object, lookup);
    if (!text)
        return (struct rule){.kind = RULE_NONE};
    struct frame_description description;
    const bool has_table = eh_frame_find(&object->index, &object->frames, lookup, &description);
    if (has_table)
        return mended_rule(&description, text, pc, pc != lookup);
    if (is_signal_return(text, pc) || is_signal_return(text, pc - SIGNAL_RETURN_CALL))
        return (struct rule){.kind = RULE_SIGNAL};
    if (object->entry_point && lookup - object->entry_point < ENTRY_CODE_SIZE)
        return (struct rule){.kind = RULE_OUTERMOST};
    return code_rule(text, pc, pc != lookup);
}

static bool is_in_frame(struct location location)
{
    return location.mode == LOCATION_MEMORY && location.base == BASE_CFA;
}

static bool is_in_frame_or_unchanged(struct location location, uint32_t reg)
{
    return is_in_frame(location) ||
           (location.mode == LOCATION_VALUE && location.base == reg && !location.offset);
}

static bool is_plain(const struct rule *rule)
{
    return rule->kind == RULE_TABLE && rule->cfa.mode == LOCATION_VALUE && !rule->cfa_addend &&
           (rule->cfa.base == REGISTER_SP || rule->cfa.base == REGISTER_FP) &&
           is_in_frame(rule->return_address) && is_in_frame_or_unchanged(rule->fp, REGISTER_FP) &&
           is_in_frame_or_unchanged(rule->base, REGISTER_BASE);
}

static __attribute__((noinline)) struct rule fill_cache(struct walk *walk, uint64_t lookup)
{
    const struct code_object *object = walk->object;
    if (object->can_vanish && !walk->target->confirm(walk->target, object))
        return (struct rule){.kind = RULE_NONE};
    struct rule rule = derive_rule(object, walk->registers->pc, lookup);
    if (is_plain(&rule))
        rule.kind = RULE_PLAIN;
    rule_cache_store(object->identity, lookup, &rule);
    return rule;
}

static inline struct rule find_rule(struct walk *walk, uint64_t lookup)
{
    if (!walk->object || !walk->object->segment_count)
        return (struct rule){.kind = RULE_NONE};
    const struct rule *cached = rule_cache_find(walk->object->identity, lookup);
    return cached ? *cached : fill_cache(walk, lookup);
}

/* Whether a function could have been told to return to `address`. */
static bool is_return_address(struct walk *walk, uint64_t address, bool is_guess)
{
    struct walk_target *target = walk->target;
    if (address == target->fiber_exit)
        return address != 0;
    const struct code_object *object = target->find_code(target, address - 1, is_guess);
    if (!object)
        return false;
    const struct span *text = code_object_text(object, address - 1);
    if (text && !object->can_vanish)
        return follows_call(text, address) || is_signal_return(text, address);
    if (!text && object->segment_count)
        return false;
    uint8_t bytes[CALL_WINDOW];
    const uint64_t size =
        address - object->start < sizeof bytes ? address - object->start : sizeof bytes;
    return target->read(target, address - size, bytes, size) &&
           follows_call(&(struct span){bytes, address - size, size}, address);
}

/* Applies a rule that may be wrong, if it leads somewhere plausible. */
static bool try_rule(struct walk *walk, const struct rule *rule, bool is_guess)
{
    struct registers caller = *walk->registers;
    if (!rule_apply(rule, walk->target, &caller) ||
        caller.value[REGISTER_SP] - walk->registers->value[REGISTER_SP] > INT32_MAX ||
        !is_return_address(walk, caller.pc, is_guess))
        return false;
    *walk->registers = caller;
    return true;
}

static bool step_by_frame_pointer(struct walk *walk)
{
    const struct registers *registers = walk->registers;
    const uint64_t fp = registers->value[REGISTER_FP];
    const struct rule rule = {.cfa = location_at(LOCATION_VALUE, REGISTER_FP, 16),
                              .return_address = location_at(LOCATION_MEMORY, REGISTER_FP, 8),
                              .fp = location_at(LOCATION_MEMORY, REGISTER_FP, 0),
                              .base = location_unchanged(REGISTER_BASE)};
    if (fp % 8 || fp - registers->value[REGISTER_SP] >= MAX_GUESSED_FRAME_SIZE)
        return false;
    if (try_rule(walk, &rule, false))
        return true;
    /* Interpreters push return addresses of their own, which follow no call. */
    struct registers caller = *registers;
    if (!rule_apply(&rule, walk->target, &caller))
        return false;
    const struct code_object *object = walk->target->find_code(walk->target, caller.pc - 1, true);
    if (!object || object->segment_count)
        return false;
    *walk->registers = caller;
    return true;
}

static bool step_by_scanning(struct walk *walk)
{
    struct rule rule = {.cfa = location_unchanged(REGISTER_SP),
                        .fp = location_unchanged(REGISTER_FP),
                        .base = location_unchanged(REGISTER_BASE)};
#if defined(__aarch64__)
    rule.return_address = location_unchanged(REGISTER_LINK);
    if (try_rule(walk, &rule, true))
        return true;
#endif
    for (int64_t word = 0; word < SCANNED_WORDS; word++) {
        rule.cfa = location_at(LOCATION_VALUE, REGISTER_SP, 8 * word + 8);
        rule.return_address = location_at(LOCATION_MEMORY, BASE_CFA, -8);
        if (try_rule(walk, &rule, true))
            return true;
    }
    return false;
}

/* Generated code may change, so it is analysed from a copy, and only where it may have no frame. */
static bool step_by_copied_code(struct walk *walk)
{
    enum { PAGE = 4096, COPIED = 512, BEFORE = 128 };
    const uint64_t pc = walk->registers->pc, page = pc - pc % PAGE;
    const uint64_t start = pc - page < BEFORE ? page : pc - BEFORE;
    const uint64_t size = page + PAGE - start < COPIED ? page + PAGE - start : COPIED;
    uint8_t bytes[COPIED];
    if (!walk->was_interrupted || !walk->target->read(walk->target, start, bytes, size))
        return false;
    const struct rule rule = code_rule_without_calls(&(struct span){bytes, start, size}, pc);
    return rule.kind == RULE_ANALYSED && try_rule(walk, &rule, true);
}

static bool step_through_signal(struct walk *walk)
{
    struct saved_registers saved;
    if (!walk->target->read(walk->target,
                            walk->registers->value[REGISTER_SP] + SIGNAL_FRAME_REGISTERS, &saved,
                            sizeof saved))
        return false;
    registers_load(walk->registers, &saved);
    return true;
}

/* Everything but a rule from the tables. */
static __attribute__((noinline)) bool step_slowly(struct walk *walk, struct rule rule,
                                                  uint64_t lookup, uint32_t index)
{
    const struct code_object *object = walk->object;
    const enum generated_step step =
        walk->target->step_generated && !(object && object->segment_count)
            ? walk->target->step_generated(walk->target, walk->registers, walk->was_interrupted,
                                           index)
            : STEP_NOT_MINE;
    walk->has_guessed |= step == STEP_GUESSED;
    if (step != STEP_NOT_MINE)
        return step != STEP_FAILED;
    if (rule.kind == RULE_SIGNAL)
        return step_through_signal(walk);
    if (rule.kind == RULE_COMPLEX &&
        (!object->can_vanish || walk->target->confirm(walk->target, object)) &&
        full_step(walk->target, object, lookup, walk->registers))
        return true;
    if (walk->target->has_run_out)
        return false;
    /* A virtual machine's own stubs keep frame pointers, but no convention that analysis knows. */
    if (walk->prefers_frame_pointer && step_by_frame_pointer(walk)) {
        walk->has_guessed = true;
        return true;
    }
    walk->has_analysed |= rule.kind == RULE_ANALYSED;
    if (rule.kind == RULE_ANALYSED && try_rule(walk, &rule, true))
        return true;
    if (object && !object->segment_count && step_by_copied_code(walk))
        return true;
    if (walk->target->has_run_out)
        return false;
    walk->has_guessed = true;
    return step_by_frame_pointer(walk) || (!walk->target->has_run_out && step_by_scanning(walk));
}

/* Tables go on naming a register's slot after an epilogue has popped it, and a copy lacks that. */
static struct location unless_popped(struct location saved, uint32_t reg, struct location cfa)
{
    return is_in_frame(saved) && cfa.mode == LOCATION_VALUE && cfa.base == REGISTER_SP &&
                   cfa.offset + saved.offset < 0
               ? location_unchanged(reg)
               : saved;
}

/* One object may lie between the segments of another, as the vDSO does in the loader on aarch64. */
static void find_object(struct walk *walk, uint64_t address)
{
    const struct code_object *object = walk->object =
        walk->target->find_code(walk->target, address, walk->has_guessed);
    const struct span *segment = object ? code_object_segment(object, address) : NULL;
    walk->extent = segment ? *segment : (struct span){0};
    if (object && !object->segment_count)
        walk->extent = (struct span){NULL, object->start, object->end - object->start};
}

/* False if the register was saved outside `memory`. */
static inline bool restore(struct location location, uint64_t cfa, const struct span *memory,
                           uint64_t *value)
{
    if (location.mode != LOCATION_MEMORY)
        return true;
    const uint64_t offset = cfa + (uint64_t)(int64_t)location.offset - memory->address;
    if (offset > memory->size - sizeof *value)
        return false;
    __builtin_memcpy(value, memory->bytes + offset, sizeof *value);
    return true;
}

/* The hot loop: passes callers in the current object whose plain rules are cached, with the walk's
 * registers in the processor's. It leaves anything else, failure included, to the general loop. */
static void climb_plain_frames(const struct walk *walk, struct stack *stack)
{
    const uint32_t needed =
        REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_FP) | REGISTER_BIT(REGISTER_BASE);
    struct registers *registers = walk->registers;
    const struct span memory = walk->target->stack, extent = walk->extent;
    if (registers->known != needed || memory.size < sizeof(uint64_t) || walk->object->is_hidden)
        return;
    const uint64_t identity = walk->object->identity, fiber_exit = walk->target->fiber_exit;
    uint64_t pc = registers->pc, sp = registers->value[REGISTER_SP];
    uint64_t fp = registers->value[REGISTER_FP], base = registers->value[REGISTER_BASE];
    uint64_t *frame = stack->frames + stack->depth, *const end = stack->frames + stack->capacity;
    while (frame < end && pc != fiber_exit && span_contains(&extent, pc - 1)) {
        const struct rule *rule = rule_cache_find(identity, pc - 1);
        if (!rule || rule->kind != RULE_PLAIN)
            break;
        const uint64_t cfa =
            (rule->cfa.base == REGISTER_SP ? sp : fp) + (uint64_t)(int64_t)rule->cfa.offset;
        uint64_t next_pc = 0, next_fp = fp, next_base = base;
        if (cfa <= sp || !restore(rule->return_address, cfa, &memory, &next_pc) || !next_pc ||
            !restore(rule->fp, cfa, &memory, &next_fp) ||
            !restore(rule->base, cfa, &memory, &next_base))
            break;
        *frame++ = pc;
        pc = strip_signature(next_pc);
        sp = cfa;
        fp = next_fp;
        base = next_base;
    }
    stack->depth = (uint32_t)(frame - stack->frames);
    registers->pc = pc;
    registers->value[REGISTER_SP] = sp;
    registers->value[REGISTER_FP] = fp;
    registers->value[REGISTER_BASE] = base;
}

/* To land an exception, libgcc overwrites its own return address with the handler's, while the
 * frames in between are still on the stack. The handler's rule then yields nonsense. */
static bool step_past_landing(struct walk *walk, const struct rule *rule, uint32_t depth)
{
    struct registers caller = *walk->registers;
    if (walk->was_interrupted || depth > MAX_LANDING_DEPTH ||
        !rule_apply(rule, walk->target, &caller) || caller.pc == walk->target->fiber_exit ||
        walk->target->find_code(walk->target, caller.pc - 1, false))
        return false;
    if (!step_by_scanning(walk))
        return false;
    walk->has_guessed = true;
    return true;
}

static enum walk_status walk_frames(struct walk *walk, struct stack *stack)
{
    struct walk_target *target = walk->target;
    struct registers *registers = walk->registers;
    for (uint32_t hidden_frames = 0; hidden_frames < MAX_HIDDEN_FRAMES;) {
        if (stack->depth == stack->capacity)
            return WALK_TRUNCATED;
        const uint64_t pc = registers->pc, sp = registers->value[REGISTER_SP];
        const bool ends_fiber = pc == target->fiber_exit;
        const uint64_t lookup = walk->was_interrupted || ends_fiber ? pc : pc - 1;
        if (!span_contains(&walk->extent, lookup))
            find_object(walk, lookup);
        const struct code_object *object = walk->object;
        if (!object && !walk->was_interrupted)
            return WALK_FAILED;

        struct rule rule = find_rule(walk, lookup);
        if (target->is_copy) {
            target->has_run_out = false;
            rule.fp = unless_popped(rule.fp, REGISTER_FP, rule.cfa);
            rule.base = unless_popped(rule.base, REGISTER_BASE, rule.cfa);
        }
        if (object && object->is_hidden)
            hidden_frames++;
        else /* no call precedes a signal trampoline */
            stack->frames[stack->depth++] = (rule.kind == RULE_SIGNAL ? pc : lookup) + 1;
        if (rule.kind == RULE_OUTERMOST || ends_fiber)
            return WALK_WHOLE;

        const bool is_from_table = rule.kind == RULE_TABLE || rule.kind == RULE_PLAIN;
        if (is_from_table && walk->seeks_landing && step_past_landing(walk, &rule, stack->depth))
            continue;
        if (!(is_from_table && apply(&rule, target, registers)) &&
            !step_slowly(walk, rule, lookup, stack->depth - 1))
            return target->has_run_out ? WALK_TRUNCATED : WALK_FAILED;
        /* Code that starts a thread or a fiber may mark its end by a null return address. */
        if (!registers->pc)
            return is_from_table && !walk->has_guessed ? WALK_WHOLE : WALK_FAILED;
        walk->was_interrupted = rule.kind == RULE_SIGNAL;
        if (registers->value[REGISTER_SP] == sp && registers->pc == pc)
            return WALK_FAILED;
        if (is_from_table && !walk->seeks_landing)
            climb_plain_frames(walk, stack);
    }
    return WALK_FAILED;
}

void walk_prefetch(uint64_t pc, const struct stack *last)
{
    __builtin_prefetch((const void *)rule_set_of(pc));
    for (uint32_t i = 1; i < last->depth && i < MAX_PREFETCHED; i++)
        __builtin_prefetch((const void *)rule_set_of(last->frames[i] - 1));
}

void walk_stack(struct walk_target *target, struct registers *registers, struct stack *stack)
{
    struct walk walk = {.target = target, .registers = registers, .was_interrupted = true};
    const struct registers start = *registers;
    stack->depth = 0;
    enum walk_status status = walk_frames(&walk, stack);
    const bool ended_near_leaf = !walk.has_guessed && stack->depth <= MAX_LANDING_DEPTH;
    if (status == WALK_FAILED && (walk.has_analysed || ended_near_leaf)) {
        *registers = start;
        walk = (struct walk){.target = target,
                             .registers = registers,
                             .was_interrupted = true,
                             .prefers_frame_pointer = walk.has_analysed,
                             .seeks_landing = ended_near_leaf};
        stack->depth = 0;
        status = walk_frames(&walk, stack);
    }
    stack->status = status == WALK_WHOLE && walk.has_guessed ? WALK_GUESSED : status;
}
