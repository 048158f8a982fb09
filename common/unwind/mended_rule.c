#include "common/unwind/mended_rule.h"

#include "common/unwind/code_rule.h"
#include "common/unwind/effect.h"
#include "common/unwind/table_rule.h"

#if defined(__x86_64__)
static bool follows_pop(const struct span *text, uint64_t pc)
{
    enum { LONGEST_POP = 8 }; /* lea with a 32-bit offset */
    struct effect effect;
    for (uint32_t length = 1; length <= LONGEST_POP; length++)
        if (effect_at(text, pc - length, &effect) && effect.length == length && effect.move_count &&
            effect.moves[0].kind == MOVE_ADD && effect.moves[0].reg == REGISTER_SP &&
            effect.moves[0].offset > 0)
            return true;
    return false;
}

/* After gcc has realigned a stack, its tables go on finding the saved frame pointer through the
 * frame pointer even when the epilogue has restored that. */
static struct rule mend(struct rule rule, const struct frame_description *function,
                        const struct span *text, uint64_t pc, bool is_return_address)
{
    enum { RETURN = 0xc3 };
    (void)function;
    /* OCaml's tables do not follow its epilogues, but a return can only be to the top word.
     * After a push or a store, though, the instruction is a jump, as in a retpoline. */
    if (!is_return_address && rule.cfa.base == REGISTER_SP && rule.cfa.offset != CALL_PUSHES &&
        text->bytes[pc - text->address] == RETURN && follows_pop(text, pc))
        return (struct rule){.kind = RULE_TABLE,
                             .cfa = location_at(LOCATION_VALUE, REGISTER_SP, CALL_PUSHES),
                             .return_address = location_at(LOCATION_MEMORY, BASE_CFA, -CALL_PUSHES),
                             .fp = location_unchanged(REGISTER_FP),
                             .base = location_unchanged(REGISTER_BASE)};
    if (is_return_address || rule.fp.mode != LOCATION_MEMORY || rule.fp.base != REGISTER_FP ||
        rule.cfa.base == REGISTER_FP)
        return rule;
    const struct rule analysed = code_rule_without_calls(text, pc);
    if (analysed.kind == RULE_ANALYSED && analysed.fp.mode == LOCATION_VALUE)
        rule.fp = analysed.fp;
    return rule;
}
#else
enum { LONGEST_SEQUENCE = 16 * INSTRUCTION_ALIGNMENT }; /* of a prologue or an epilogue */

static bool changes(const struct effect *effect, uint32_t reg)
{
    for (uint32_t i = 0; i < effect->move_count; i++)
        if (effect->moves[i].kind != MOVE_STORE && effect->moves[i].reg == reg)
            return true;
    return effect->clobbered & REGISTER_BIT(reg);
}

/* Whether the register that the frame is based on has just changed, and the tables have not. */
static bool lags_behind(struct location cfa, const struct frame_description *function,
                        const struct span *text, uint64_t pc)
{
    struct effect effect;
    for (uint64_t at = pc - INSTRUCTION_ALIGNMENT;
         at >= function->start && pc - at <= LONGEST_SEQUENCE && effect_at(text, at, &effect) &&
         effect.flow == FLOW_NEXT;
         at -= INSTRUCTION_ALIGNMENT) {
        if (changes(&effect, cfa.base)) {
            const struct location before = table_rule(function, at).cfa;
            return before.base == cfa.base && before.offset == cfa.offset;
        }
    }
    return false;
}

static bool is_about_to_return(const struct span *text, uint64_t pc)
{
    struct effect effect = {.flow = FLOW_NEXT};
    for (uint64_t at = pc; at - pc < LONGEST_SEQUENCE && effect.flow == FLOW_NEXT;
         at += INSTRUCTION_ALIGNMENT)
        if (!effect_at(text, at, &effect))
            return false;
    return effect.flow == FLOW_RETURN;
}

/* clang 14 describes a prologue only at its end, and neither epilogues nor early exits. */
static struct rule mend_interrupted(struct rule rule, const struct frame_description *function,
                                    const struct span *text, uint64_t pc)
{
    /* Hand-written code may keep the return address in a register that the analysis ignores. */
    const bool is_unusual =
        rule.return_address.mode == LOCATION_VALUE && rule.return_address.base != REGISTER_LINK;
    if (is_unusual || (!is_about_to_return(text, pc) && !lags_behind(rule.cfa, function, text, pc)))
        return rule;
    struct rule analysed = code_rule(text, pc, false);
    if (analysed.kind != RULE_ANALYSED)
        return rule;
    analysed.kind = RULE_TABLE;
    return analysed;
}

/* glibc's lazy binder leaves out of its frame the two words that the PLT has pushed, and
 * so places its return address in its caller's. */
static struct rule mend_binder(struct rule rule)
{
    const struct location saved = rule.return_address;
    if (saved.mode != LOCATION_MEMORY || saved.base != BASE_CFA || saved.offset != 8)
        return rule;
    rule.cfa_addend += 16;
    rule.return_address = rule.cfa.offset < 0 ? location_unchanged(REGISTER_LINK)
                                              : location_at(LOCATION_MEMORY, BASE_CFA, -8);
    return rule;
}

static struct rule mend(struct rule rule, const struct frame_description *function,
                        const struct span *text, uint64_t pc, bool is_return_address)
{
    if (is_return_address)
        return mend_binder(rule);
    /* The binder's tables begin after its landing mark. */
    struct effect first;
    if (pc == function->start && effect_at(text, pc, &first) &&
        (first.is_entry_mark || first.is_padding))
        rule = table_rule(function, pc + first.length);
    return mend_interrupted(mend_binder(rule), function, text, pc);
}
#endif

struct rule mended_rule(const struct frame_description *function, const struct span *text,
                        uint64_t pc, bool is_return_address)
{
    const struct rule rule = table_rule(function, pc - is_return_address);
    return rule.kind == RULE_TABLE ? mend(rule, function, text, pc, is_return_address) : rule;
}
