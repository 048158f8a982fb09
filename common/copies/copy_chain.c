#include "common/copies/copy_chain.h"

#include "common/copies/copy_owner.h"
#include "common/unwind/table_rule.h"

#include <stdatomic.h>

enum { KNOWN_FITS = 1 << 13, LARGEST_FRAME = 1 << 28, LONGEST_CHAIN = 1 << 12 };

static const struct code_object *find_in_target(void *target, uint64_t address)
{
    return ((struct walk_target *)target)->find_code(target, address, true);
}

struct code_map code_of_target(struct walk_target *target)
{
    return (struct code_map){find_in_target, target};
}

/* The lazy binder runs in a call of any name. It is entered with two words that the PLT pushed. */
static bool is_lazy_binder(const struct code_object *object, uint64_t address)
{
    struct frame_description function;
    if (!object || !eh_frame_find(&object->index, &object->frames, address, &function) ||
        table_rule(&function, address).cfa.base != REGISTER_BASE)
        return false;
    const struct location cfa = table_rule(&function, function.start).cfa;
    return cfa.base == REGISTER_SP && cfa.offset == CALL_PUSHES + 2 * sizeof(uint64_t);
}

enum fit known_fit(struct walk_target *target, uint64_t frame, uint64_t return_address)
{
    /* Each is a hash of the question, with the answer in its lowest two bits. */
    static _Atomic uint64_t answers[KNOWN_FITS];
    const struct code_object *caller = find_in_target(target, return_address - 1);
    if (!caller || !caller->segment_count)
        return caller ? FIT_POSSIBLY : FIT_NOT;
    const struct code_object *callee = find_in_target(target, frame - 1);
    const uint64_t hash =
        mix64(mix64(caller->identity ^ return_address) + frame) ^ (callee ? callee->identity : 0);
    _Atomic uint64_t *slot = &answers[(hash >> 2) % KNOWN_FITS];
    const uint64_t answer = atomic_load_explicit(slot, memory_order_relaxed);
    if (answer >> 2 == hash >> 2)
        return answer & 3;
    const struct code_map code = code_of_target(target);
    enum fit fit = fit_of_call(&code, frame, return_address);
    if (fit == FIT_NOT && is_lazy_binder(callee, frame - 1) && calls_stub(&code, return_address))
        fit = FIT_POSSIBLY;
    atomic_store_explicit(slot, hash >> 2 << 2 | fit, memory_order_relaxed);
    return fit;
}

bool find_fixed_frame(struct walk_target *target, const struct rule *rule, uint64_t lookup,
                      struct registers *registers)
{
    const struct code_object *object = find_in_target(target, lookup);
    const struct owner *owner = object && object->file ? owner_at(object, lookup) : NULL;
    const uint32_t reg = rule->cfa.base;
    struct distance distance;
    if (!owner || reg >= REGISTER_COUNT ||
        !layout_distance(owner->layout, object, lookup, reg, &distance) ||
        distance.least != distance.most)
        return false;
    struct registers completed = *registers;
    register_set(&completed, reg, registers->value[REGISTER_SP] + (uint64_t)distance.least);
    struct registers caller = completed;
    /* A frame that is too large for the copy is where it is all the same. */
    if (rule_apply(rule, target, &caller) &&
        known_fit(target, owner->entry + object->bias + 1, caller.pc) == FIT_NOT)
        return false;
    *registers = completed;
    return true;
}

static enum chain step(struct walk_target *target, struct registers *registers,
                       bool *was_interrupted, bool *has_ended)
{
    const uint64_t lookup = registers->pc - !*was_interrupted, sp = registers->value[REGISTER_SP];
    const struct rule rule = rule_at(target, registers->pc, *was_interrupted);
    *has_ended = true;
    *was_interrupted = rule.kind == RULE_SIGNAL;
    if (rule.kind == RULE_OUTERMOST)
        return CHAIN_WHOLE;
    if (rule.kind == RULE_SIGNAL) {
        *has_ended = !step_through_signal(target, registers);
        return *has_ended || find_in_target(target, registers->pc) ? CHAIN_OPEN : CHAIN_BROKEN;
    }
    if ((rule.kind != RULE_TABLE && rule.kind != RULE_PLAIN && rule.kind != RULE_ANALYSED) ||
        rule.cfa.base >= REGISTER_COUNT ||
        (!(registers->known & REGISTER_BIT(rule.cfa.base)) &&
         !find_fixed_frame(target, &rule, lookup, registers)))
        return CHAIN_OPEN;
    if (registers->value[rule.cfa.base] - sp > LARGEST_FRAME)
        return CHAIN_BROKEN;
    if (!rule_apply(&rule, target, registers))
        return CHAIN_OPEN;
    if (registers->value[REGISTER_SP] - sp > LARGEST_FRAME ||
        known_fit(target, lookup + 1, registers->pc) == FIT_NOT)
        return CHAIN_BROKEN;
    *has_ended = false;
    return CHAIN_OPEN;
}

struct chain_end follow_chain(struct walk_target *target, struct registers registers)
{
    struct chain_end end = {CHAIN_OPEN, 0, 0};
    bool was_interrupted = false, has_ended = false;
    for (; end.length < LONGEST_CHAIN; end.length++) {
        end.sp = registers.value[REGISTER_SP];
        end.chain = step(target, &registers, &was_interrupted, &has_ended);
        if (has_ended)
            break;
    }
    return end;
}
