#include "common/unwind/walk.h"

#include "common/unwind/code_rule.h"
#include "common/unwind/effect.h"
#include "common/unwind/full_step.h"
#include "common/unwind/landing.h"
#include "common/unwind/mended_rule.h"
#include "common/unwind/rule_cache.h"
#include "common/unwind/tableless.h"

enum {
    ENTRY_CODE_SIZE = 112, /* the loader's entry code has no tables, and is shorter than this */
    MAX_HIDDEN_FRAMES = 1024,
    NEAR_LEAF = 4, /* frames */
    MAX_PREFETCHED = 96,
};

/* A frame of which the walk has all the registers that can be had. */
struct checkpoint {
    struct registers registers;
    bool was_interrupted;
};

struct walk {
    struct walk_target *target;
    struct registers *registers;
    const struct code_object *object; /* of the current frame; NULL in unknown memory */
    struct span extent;               /* of the code in `object` around that frame */
    bool was_interrupted;             /* the PC is the next instruction, not a return address */
    bool has_guessed;
    bool has_analysed, has_scanned;
    struct checkpoint checkpoint; /* only tables lead from there to the current frame */
    bool prefers_frame_pointer;   /* in a second try: the first went astray after code analysis */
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
    const struct rule own =
        object->own_rule ? object->own_rule(object, pc, lookup) : (struct rule){.kind = RULE_NONE};
    if (own.kind != RULE_NONE)
        return own;
    struct frame_description description;
    const bool has_table = eh_frame_find(&object->index, &object->frames, lookup, &description);
    /* The mark alone does not say that the kernel built the frame: OCaml's stubs have it too. */
    if ((!has_table || description.is_signal_frame) &&
        (is_signal_return(text, pc) || is_signal_return(text, pc - SIGNAL_RETURN_CALL)))
        return (struct rule){.kind = RULE_SIGNAL};
    if (has_table) {
        struct rule rule = mended_rule(&description, text, pc, pc != lookup);
        if (rule.kind == RULE_TABLE && may_be_landing(&description, text, pc))
            rule.kind = RULE_LANDING;
        return rule;
    }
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

bool step_through_signal(struct walk_target *target, struct registers *registers)
{
    struct saved_registers saved;
    if (!target->read(target, registers->value[REGISTER_SP] + SIGNAL_FRAME_REGISTERS, &saved,
                      sizeof saved))
        return false;
    registers_load(registers, &saved);
    return true;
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
    walk->extent = (struct span){0};
    if (!object || (object->segment_count && !segment))
        return;
    /* A second mapping of a file's code may have only a part of the segment. */
    const uint64_t start =
        segment && segment->address > object->start ? segment->address : object->start;
    const uint64_t end = segment && segment->address + segment->size < object->end
                             ? segment->address + segment->size
                             : object->end;
    walk->extent = (struct span){NULL, start, end - start};
}

/* The rule of the frame at `lookup`, whose object it makes the current one. */
static inline struct rule enter_frame(struct walk *walk, uint64_t lookup)
{
    if (!span_contains(&walk->extent, lookup))
        find_object(walk, lookup);
    struct rule rule = find_rule(walk, lookup);
    if (walk->target->is_copy) {
        walk->target->has_run_out = false;
        rule.fp = unless_popped(rule.fp, REGISTER_FP, rule.cfa);
        rule.base = unless_popped(rule.base, REGISTER_BASE, rule.cfa);
    }
    return rule;
}

struct rule rule_at(struct walk_target *target, uint64_t pc, bool was_interrupted)
{
    struct registers registers = {.pc = pc};
    struct walk walk = {.target = target, .registers = &registers};
    return enter_frame(&walk, pc - !was_interrupted);
}

static bool is_compact_table(const struct rule *rule)
{
    return rule->kind == RULE_TABLE || rule->kind == RULE_PLAIN || rule->kind == RULE_FORGED ||
           rule->kind == RULE_LANDING;
}

static bool is_same_frame(const struct registers *a, const struct registers *b)
{
    return a->pc == b->pc && a->value[REGISTER_SP] == b->value[REGISTER_SP];
}

static bool has_readable_tables(const struct walk *walk)
{
    const struct code_object *object = walk->object;
    return object && object->segment_count &&
           (!object->can_vanish || walk->target->confirm(walk->target, object));
}

/* A compact rule may have been mended, so it has the last word on the registers that it covers. */
static bool step_with_all_registers(struct walk *walk, const struct rule *rule, uint64_t lookup)
{
    struct registers all = *walk->registers, few = all;
    const bool has_all =
        has_readable_tables(walk) && full_step(walk->target, walk->object, lookup, &all);
    if (is_compact_table(rule) && rule_apply(rule, walk->target, &few)) {
        all.known = has_all && is_same_frame(&all, &few) ? all.known | few.known : few.known;
        all.pc = few.pc;
        for (uint32_t number = 0; number < REGISTER_COUNT; number++)
            all.value[number] = (few.known & REGISTER_BIT(number) ? &few : &all)->value[number];
    } else if (!has_all) {
        return false;
    }
    *walk->registers = all;
    return true;
}

/* Walks again from the checkpoint to the current frame, for the registers that compact rules leave
 * out. The caller then sets a new checkpoint, so no frame is walked more than twice. */
static void recover_registers(struct walk *walk)
{
    struct registers registers = walk->checkpoint.registers;
    struct walk again = {.target = walk->target, .registers = &registers};
    bool was_interrupted = walk->checkpoint.was_interrupted;
    for (uint32_t steps = 0; !is_same_frame(&registers, walk->registers); steps++) {
        const uint64_t lookup = registers.pc - !was_interrupted;
        const struct rule rule = enter_frame(&again, lookup);
        if (steps == MAX_STACK_DEPTH || !step_with_all_registers(&again, &rule, lookup))
            return;
        was_interrupted = false;
    }
    *walk->registers = registers;
}

/* The caller of a frame that is marked as a signal's was interrupted, unless it made a call. */
static bool has_interrupted_caller(const struct walk *walk, uint64_t lookup)
{
    struct frame_description function;
    return eh_frame_find(&walk->object->index, &walk->object->frames, lookup, &function) &&
           function.is_signal_frame && !is_return_address(walk->target, walk->registers->pc, false);
}

static bool step_by_second_reader(struct walk *walk, uint64_t lookup)
{
    struct walk_target *target = walk->target;
    return target->second_reader && !target->has_run_out && has_readable_tables(walk) &&
           target->second_reader(target, walk->object, lookup, walk->registers);
}

static inline void add_frame(struct stack *stack, uint64_t frame, uint64_t sp)
{
    if (stack->stack_pointers)
        stack->stack_pointers[stack->depth] = sp;
    stack->frames[stack->depth++] = frame;
}

static void mark_guess(struct walk *walk, struct stack *stack)
{
    walk->has_guessed = walk->has_scanned = true;
    if (stack->depth && stack->depth < stack->capacity)
        add_frame(stack, GUESS_MARK, walk->registers->value[REGISTER_SP]);
}

static bool scan_and_mark(struct walk *walk, struct stack *stack)
{
    if (walk->target->has_run_out || !step_by_scanning(walk->target, walk->registers))
        return false;
    mark_guess(walk, stack);
    return true;
}

/* Passes a frame for which the walk lacks a register, if the target can work that out. */
static bool step_by_recovery(struct walk *walk, const struct rule *rule, uint64_t lookup,
                             struct stack *stack)
{
    struct walk_target *target = walk->target;
    if (!target->recover || !walk->object || target->has_run_out)
        return false;
    struct checkpoint frame = {*walk->registers, walk->was_interrupted};
    const enum recovery recovery =
        target->recover(target, walk->object, rule, lookup, &frame.registers);
    struct registers caller = frame.registers;
    const bool is_compact = is_compact_table(rule);
    if (recovery == RECOVERY_NONE ||
        !(is_compact || rule->kind == RULE_ANALYSED ? rule_apply(rule, target, &caller)
                                                    : step_by_frame_pointer(target, &caller)))
        return false;
    *walk->registers = caller;
    walk->was_interrupted = false;
    walk->checkpoint = is_compact ? frame : (struct checkpoint){caller, false};
    walk->has_guessed |= recovery != RECOVERY_PROVEN;
    if (recovery == RECOVERY_GUESSED)
        mark_guess(walk, stack);
    return true;
}

static bool step_without_tables(struct walk *walk, const struct rule *rule, uint64_t lookup,
                                struct stack *stack)
{
    struct walk_target *target = walk->target;
    struct registers *registers = walk->registers;
    /* A virtual machine's own stubs keep frame pointers, but no convention that analysis knows. */
    if (walk->prefers_frame_pointer && step_by_frame_pointer(target, registers))
        return walk->has_guessed = true;
    walk->has_analysed |= rule->kind == RULE_ANALYSED;
    if (rule->kind == RULE_ANALYSED && try_rule(target, registers, rule, true))
        return true;
    if (walk->object && !walk->object->segment_count && walk->was_interrupted &&
        step_by_copied_code(target, registers))
        return true;
    if (step_by_second_reader(walk, lookup))
        return true;
    if (target->has_run_out)
        return false;
    walk->has_guessed = true;
    return step_by_frame_pointer(target, registers) || scan_and_mark(walk, stack);
}

/* Everything but a compact rule that applies at once. */
static __attribute__((noinline)) bool step_slowly(struct walk *walk, struct rule rule,
                                                  uint64_t lookup, struct stack *stack)
{
    struct walk_target *target = walk->target;
    const bool is_generated =
        !(walk->object && walk->object->segment_count) || rule.kind == RULE_GENERATED;
    const enum generated_step step =
        target->step_generated && is_generated
            ? target->step_generated(target, walk->registers, walk->was_interrupted,
                                     stack->depth - 1)
            : STEP_NOT_MINE;
    bool has_stepped, was_interrupted = false, keeps_checkpoint = false;
    if (step != STEP_NOT_MINE) {
        walk->has_guessed |= step == STEP_GUESSED;
        has_stepped = step != STEP_FAILED;
    } else if (rule.kind == RULE_SIGNAL) {
        has_stepped = was_interrupted = step_through_signal(target, walk->registers);
    } else if (step_by_recovery(walk, &rule, lookup, stack)) {
        return true;
    } else if (!is_compact_table(&rule) && rule.kind != RULE_COMPLEX) {
        has_stepped = step_without_tables(walk, &rule, lookup, stack);
    } else if (target->has_run_out) {
        return false;
    } else if (step_with_all_registers(walk, &rule, lookup)) {
        has_stepped = true;
        was_interrupted = has_interrupted_caller(walk, lookup);
        keeps_checkpoint = !was_interrupted;
    } else {
        recover_registers(walk);
        has_stepped =
            step_with_all_registers(walk, &rule, lookup) || step_by_second_reader(walk, lookup);
        was_interrupted = has_stepped && has_interrupted_caller(walk, lookup);
        /* The frame pointer would lead past this frame, since its tables are based on another. */
        has_stepped = has_stepped || scan_and_mark(walk, stack);
    }
    walk->was_interrupted = was_interrupted;
    if (!keeps_checkpoint)
        walk->checkpoint = (struct checkpoint){*walk->registers, was_interrupted};
    return has_stepped;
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
    if ((registers->known & needed) != needed || memory.size < sizeof(uint64_t) ||
        walk->object->is_hidden)
        return;
    const uint64_t identity = walk->object->identity, fiber_exit = walk->target->fiber_exit;
    uint64_t pc = registers->pc, sp = registers->value[REGISTER_SP];
    uint64_t fp = registers->value[REGISTER_FP], base = registers->value[REGISTER_BASE];
    struct stack climbed = *stack;
    while (climbed.depth < climbed.capacity && pc != fiber_exit && span_contains(&extent, pc - 1)) {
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
        add_frame(&climbed, pc, sp);
        pc = strip_signature(next_pc);
        sp = cfa;
        fp = next_fp;
        base = next_base;
    }
    stack->depth = climbed.depth;
    registers->pc = pc;
    registers->value[REGISTER_SP] = sp;
    registers->value[REGISTER_FP] = fp;
    registers->value[REGISTER_BASE] = base;
    registers->known = needed;
}

static bool follows_no_call(const struct rule *rule)
{
    return rule->kind == RULE_SIGNAL || rule->kind == RULE_FORGED;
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
        const struct rule rule = enter_frame(walk, lookup);
        const struct code_object *object = walk->object;
        if (!object && !walk->was_interrupted)
            return WALK_FAILED;
        if (object && object->is_hidden)
            hidden_frames++;
        else
            add_frame(stack, (follows_no_call(&rule) ? pc : lookup) + 1, sp);
        if (rule.kind == RULE_OUTERMOST || ends_fiber)
            return WALK_WHOLE;
        if (rule.kind == RULE_SWITCH)
            return WALK_TRUNCATED;

        const bool is_compact = is_compact_table(&rule);
        if (is_compact && apply(&rule, target, registers))
            walk->was_interrupted = false;
        else if (!step_slowly(walk, rule, lookup, stack))
            return target->has_run_out ? WALK_TRUNCATED : WALK_FAILED;
        if (rule.kind == RULE_LANDING) {
            follow_landing(target, &rule, sp, registers);
            walk->was_interrupted = is_about_to_land(&rule);
            walk->checkpoint = (struct checkpoint){*registers, walk->was_interrupted};
        }
        /* Code that starts a thread or a fiber may mark its end by a null return address. */
        if (!registers->pc)
            return is_compact && !walk->has_guessed ? WALK_WHOLE : WALK_FAILED;
        if (registers->value[REGISTER_SP] == sp && registers->pc == pc)
            return WALK_FAILED;
        if (is_compact && !walk->was_interrupted)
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
    const struct registers start = *registers;
    struct walk walk = {.target = target,
                        .registers = registers,
                        .was_interrupted = true,
                        .checkpoint = {start, true}};
    stack->depth = 0;
    enum walk_status status = walk_frames(&walk, stack);
    const bool ended_near_leaf = !walk.has_guessed && stack->depth <= NEAR_LEAF;
    /* A wrong rule may also lead out of a copy, as if the stack were too deep. */
    const bool went_astray =
        status == WALK_FAILED || walk.has_scanned ||
        (target->has_run_out && walk.has_analysed && (walk.has_guessed || ended_near_leaf));
    if (went_astray && walk.has_analysed) {
        *registers = start;
        walk = (struct walk){.target = target,
                             .registers = registers,
                             .was_interrupted = true,
                             .checkpoint = {start, true},
                             .prefers_frame_pointer = true};
        stack->depth = 0;
        status = walk_frames(&walk, stack);
    }
    stack->has_guessed = walk.has_guessed;
    stack->ends_at_null = status == WALK_WHOLE && !registers->pc;
    stack->status = status == WALK_WHOLE && walk.has_guessed ? WALK_GUESSED : status;
}
