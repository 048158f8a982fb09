#include "common/copies/copy_recovery.h"

#include "common/copies/copy_chain.h"
#include "common/copies/copy_owner.h"
#include "common/unwind/effect.h"

enum {
    WORD = sizeof(uint64_t),
    SEARCHED_IN_COPY = 1 << 20, /* bytes */
    SEARCHED_BEYOND = 1 << 14,  /* where each word costs a call of `read` */
    SEARCHED_NEARBY = 1 << 12,
    MOST_CHAINS = 64,     /* that one search follows */
    CONVINCING_LINKS = 3, /* of saved frame pointers */
};

/* One frame of unknown size, and the values tried for the register that it is based on. */
struct search {
    struct walk_target *target;
    const struct rule *rule;
    struct registers registers;
    uint64_t frame;         /* one more than an address in the function */
    uint64_t direct_callee; /* its entry, if nothing but direct calls can enter it; else 0 */
    uint64_t lowest, highest;
    bool has_entry;  /* it is a function like any other, which calls must fit */
    bool is_bounded; /* by the code, and not by our patience */
};

struct candidate {
    uint64_t value;
    enum fit fit;
    struct chain_end end;
};

static struct search plan_search(struct walk_target *target, const struct code_object *object,
                                 const struct rule *rule, uint64_t lookup,
                                 const struct registers *registers)
{
    const uint64_t sp = registers->value[REGISTER_SP], copied = sp - target->stack.address;
    const uint64_t left = copied < target->stack.size ? target->stack.size - copied : 0;
    struct search search = {
        target,     rule,         *registers,
        lookup + 1, .lowest = sp, .highest = sp + MIN(left + SEARCHED_BEYOND, SEARCHED_IN_COPY)};
    struct owner *owner = object->file ? owner_at(object, lookup) : NULL;
    struct distance distance;
    if (!owner)
        return search;
    search.has_entry = true;
    search.frame = owner->entry + object->bias + 1;
    search.is_bounded = layout_distance(owner->layout, object, lookup, rule->cfa.base, &distance) &&
                        distance.least < distance.most;
    if (search.is_bounded) {
        search.lowest = sp + (uint64_t)distance.least;
        search.highest = sp + (uint64_t)distance.most;
    } else if (is_only_called_directly(object, owner)) {
        search.direct_callee = search.frame - 1;
    }
    return search;
}

/* gcc's realigned frames hold a pointer to the caller's, and a copy of the return address. */
static bool has_copied_return(const struct search *search, uint64_t value, uint64_t return_address)
{
    uint64_t copy;
    return search->rule->cfa.mode != LOCATION_MEMORY || search->rule->cfa.base != REGISTER_FP ||
           (target_read_word(search->target, value + WORD, &copy) && copy == return_address);
}

/* False if no call that fits the function returns by that value. */
static bool try_value(const struct search *search, uint64_t value, struct candidate *candidate)
{
    struct walk_target *target = search->target;
    struct registers caller = search->registers;
    register_set(&caller, search->rule->cfa.base, value);
    if (!rule_apply(search->rule, target, &caller) ||
        caller.value[REGISTER_SP] <= search->registers.value[REGISTER_SP])
        return false;
    const enum fit fit = known_fit(target, search->frame, caller.pc);
    if (fit == FIT_NOT || !has_copied_return(search, value, caller.pc))
        return false;
    if (search->direct_callee) {
        const struct code_map code = code_of_target(target);
        const struct span *text = text_at(&code, caller.pc - 1);
        if (!text || direct_callee(text, caller.pc) != search->direct_callee)
            return false;
    }
    *candidate = (struct candidate){value, fit, follow_chain(target, caller)};
    return true;
}

/* The lowest unbroken candidate, and what speaks against it. */
struct verdict {
    struct candidate best;
    bool has_rival, has_named_rival;
};

static void weigh(struct verdict *verdict, const struct candidate *next)
{
    const bool is_named = next->fit == FIT_SURELY;
    struct candidate *best = &verdict->best;
    if (next->end.chain == CHAIN_BROKEN) {
        /* Should the break be our mistake, this is the frame, and any later one is its caller's. */
        if (is_named && !best->value)
            best->fit = FIT_SURELY;
        return;
    }
    if (!best->value) {
        verdict->has_rival = best->fit == FIT_SURELY && !is_named;
        *best = *next;
        return;
    }
    /* An outermost frame makes one call in its life, which is the one in the best chain. */
    if (!is_named && next->end.chain == CHAIN_WHOLE && !next->end.length &&
        best->end.chain == CHAIN_WHOLE)
        return;
    verdict->has_rival = true;
    verdict->has_named_rival |= is_named && best->fit == FIT_SURELY;
    /* Any old pointer to code passes for a call through a pointer, if its chain ends at once. */
    if (best->fit != FIT_SURELY && best->end.chain == CHAIN_OPEN &&
        (is_named || next->end.sp > best->end.sp))
        *best = *next;
}

/* Calls that have returned leave their return addresses in the part of the frame that is not
 * written yet, often with a whole chain. So the proof is by elimination: the true frame is among
 * the candidates, and every other must be refuted. */
static enum recovery search_frame(struct search search, struct registers *registers)
{
    struct verdict verdict = {0};
    const struct candidate *best = &verdict.best;
    uint32_t chains = 0;
    uint64_t value = search.lowest;
    for (; value <= search.highest && chains < MOST_CHAINS; value += WORD) {
        struct candidate next;
        uint64_t word;
        if (!target_read_word(search.target, value, &word))
            break;
        if (!try_value(&search, value, &next))
            continue;
        chains++;
        weigh(&verdict, &next);
        if (best->end.chain == CHAIN_WHOLE && best->end.sp <= search.highest) {
            search.highest = best->end.sp - WORD;
            search.is_bounded = true;
        }
    }
    if (!best->value)
        return RECOVERY_NONE;
    register_set(registers, search.rule->cfa.base, best->value);
    if (search.has_entry && !verdict.has_rival && search.is_bounded && value > search.highest)
        return RECOVERY_PROVEN;
    return !verdict.has_named_rival && (best->fit == FIT_SURELY || best->end.chain == CHAIN_WHOLE)
               ? RECOVERY_LIKELY
               : RECOVERY_GUESSED;
}

/* The return address is in a register that we lack. The caller's own return address is on the
 * stack, though, and the call before that names the caller. Its code says where it calls us. */
static enum recovery search_caller(struct walk_target *target, const struct rule *rule,
                                   uint64_t lookup, struct registers *registers)
{
    const struct code_map code = code_of_target(target);
    const uint64_t sp = registers->value[REGISTER_SP];
    uint64_t word, site, open_site = 0;
    for (uint64_t at = sp; at - sp < SEARCHED_NEARBY && target_read_word(target, at, &word);
         at += WORD) {
        word = strip_signature(word);
        const uint64_t entry = text_at(&code, word - 1) ? callee_before(&code, word, word) : 0;
        const struct span function = entry ? function_at(&code, entry) : (struct span){0};
        if (!count_calls(&code, &function, lookup, &site))
            continue;
        struct registers caller = *registers;
        register_set(&caller, rule->return_address.base, site);
        const enum chain chain =
            rule_apply(rule, target, &caller) ? follow_chain(target, caller).chain : CHAIN_BROKEN;
        if (chain == CHAIN_WHOLE) {
            register_set(registers, rule->return_address.base, site);
            return RECOVERY_LIKELY;
        }
        if (chain == CHAIN_OPEN && !open_site)
            open_site = site;
    }
    if (!open_site)
        return RECOVERY_NONE;
    register_set(registers, rule->return_address.base, open_site);
    return RECOVERY_GUESSED;
}

static bool begins_records(struct walk_target *target, uint64_t record)
{
    for (int i = 0; i < CONVINCING_LINKS; i++) {
        uint64_t next, return_address;
        if (!target_read_word(target, record, &next) || next % WORD ||
            next - record - 1 > SEARCHED_IN_COPY ||
            !target_read_word(target, record + WORD, &return_address) ||
            !target->find_code(target, strip_signature(return_address) - 1, true))
            return false;
        record = next;
    }
    return true;
}

/* Nothing is known of the code, but a virtual machine's frames form a chain of saved pointers. */
static enum recovery search_records(struct walk_target *target, struct registers *registers)
{
    const uint64_t sp = registers->value[REGISTER_SP];
    for (uint64_t record = sp; record - sp < SEARCHED_NEARBY; record += WORD) {
        if (begins_records(target, record)) {
            register_set(registers, REGISTER_FP, record);
            return RECOVERY_GUESSED;
        }
    }
    return RECOVERY_NONE;
}

static bool lacks(const struct registers *registers, struct location location)
{
    return location.mode != LOCATION_UNKNOWN && location.base < REGISTER_COUNT &&
           !(registers->known & REGISTER_BIT(location.base));
}

static enum recovery recover(struct walk_target *target, const struct code_object *object,
                             const struct rule *rule, uint64_t lookup, struct registers *registers)
{
    if (rule->kind == RULE_NONE || rule->kind == RULE_GENERATED)
        return lacks(registers, location_unchanged(REGISTER_FP)) ? search_records(target, registers)
                                                                 : RECOVERY_NONE;
    /* The walker has its own way to the other registers that inner frames have saved. */
    const bool is_ours =
        lookup == registers->pc || rule->cfa.base == REGISTER_FP || rule->cfa.base == REGISTER_BASE;
    if (lacks(registers, rule->cfa) && is_ours)
        return find_fixed_frame(target, rule, lookup, registers)
                   ? RECOVERY_PROVEN
                   : search_frame(plan_search(target, object, rule, lookup, registers), registers);
    if (lacks(registers, rule->return_address) && lookup == registers->pc &&
        rule->return_address.mode == LOCATION_VALUE)
        return search_caller(target, rule, lookup, registers);
    return RECOVERY_NONE;
}

enum recovery recover_register(struct walk_target *target, const struct code_object *object,
                               const struct rule *rule, uint64_t lookup,
                               struct registers *registers)
{
    const bool had_run_out = target->has_run_out;
    const enum recovery recovery = recover(target, object, rule, lookup, registers);
    target->has_run_out = had_run_out; /* wrong candidates point anywhere */
    return recovery;
}
