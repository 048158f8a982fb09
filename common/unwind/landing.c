#include "common/unwind/landing.h"

#include "common/unwind/effect.h"
#include "common/unwind/table_row.h"
#include "common/unwind/tableless.h"

enum { WORD = sizeof(uint64_t), LARGEST_FRAME = 8192, LARGEST_FUNCTION = 2048 };

#if defined(__x86_64__)
enum { RETURN_NUMBER = REGISTER_COUNT };
#else
enum { RETURN_NUMBER = REGISTER_LINK };
#endif

bool may_be_landing(const struct frame_description *function, const struct span *text,
                    uint64_t lookup)
{
    /* The first two registers carry the exception. Hardly any other function saves them. */
    struct row row;
    if (function->end - function->start > LARGEST_FUNCTION || !table_row(function, lookup, &row) ||
        row.cell[0].mode != CELL_MEMORY || row.cell[1].mode != CELL_MEMORY)
        return false;
    /* Its first call fills in the records. Until then they may be an earlier exception's. */
    bool has_begun = false, changes_stack = false;
    struct effect effect;
    for (uint64_t at = function->start; at < function->end && effect_at(text, at, &effect);) {
        at += effect.length;
        has_begun |= effect.flow == FLOW_CALL && at <= lookup;
        const struct move *move = effect.moves;
        changes_stack |= effect.move_count && move->kind != MOVE_STORE &&
                         move->reg == REGISTER_SP && move->base != REGISTER_SP &&
                         move->base != REGISTER_FP;
    }
    return has_begun && changes_stack;
}

static uint64_t word_at(struct walk_target *target, uint64_t address)
{
    uint64_t word = 0;
    return address && target_read_word(target, address, &word) ? word : 0;
}

/* The first word from `at` that has that value, or `end`. */
static uint64_t find_word(struct walk_target *target, uint64_t at, uint64_t end, uint64_t value)
{
    for (uint64_t left = at < end ? (end - at) / WORD : 0; left; left--, at += WORD)
        if (word_at(target, at) == value)
            return at;
    return end;
}

/* Where a frame's record says that the register is saved. */
static uint64_t slot_in(struct walk_target *target, uint64_t record, uint32_t number)
{
    return word_at(target, record + (uint64_t)number * WORD);
}

/* A record starts with the address at which each register is saved. After those, at a distance that
 * depends on the version, come the frame's stack pointer and its PC. */
void follow_landing(struct walk_target *target, const struct rule *rule, uint64_t sp,
                    struct registers *caller)
{
    const uint64_t end = caller->value[REGISTER_SP];
    if (end - sp > LARGEST_FRAME)
        return;
    const uint64_t return_slot = end + (uint64_t)(int64_t)rule->return_address.offset;
    const uint64_t mention = find_word(target, sp, end, return_slot);
    const uint64_t sp_field = find_word(target, mention, end, end);
    if (sp_field == end)
        return;
    /* That is the caller's record. The handler's began as a copy, and no other frame saves the
     * first two registers. */
    const uint64_t own = mention - (uint64_t)RETURN_NUMBER * WORD;
    uint64_t other = find_word(target, sp, end, slot_in(target, own, 0));
    while (other < end && (other == own || slot_in(target, other, 1) != slot_in(target, own, 1)))
        other = find_word(target, other + WORD, end, slot_in(target, own, 0));
    const uint64_t handlers_sp = other < end ? word_at(target, other + sp_field - own) : 0;
    if (handlers_sp <= end)
        return;

    const uint64_t call = strip_signature(word_at(target, slot_in(target, other, RETURN_NUMBER)));
    const uint64_t fp_slot = slot_in(target, other, REGISTER_FP), fp = caller->value[REGISTER_FP];
    /* A frame pointer is overwritten first, some time after the handler's PC has been set. */
    const bool has_lost_pc = strip_signature(word_at(target, sp_field + WORD)) != caller->pc;
    const bool has_lost_fp =
        word_at(target, other + sp_field - own + WORD) != call &&
        fp_slot != slot_in(target, own, REGISTER_FP) && word_at(target, fp_slot) == fp &&
        is_return_address(target, strip_signature(word_at(target, fp + WORD)), true);
    if (!has_lost_pc && !has_lost_fp)
        return;
    caller->pc = has_lost_pc ? caller->pc : call;
    caller->value[REGISTER_SP] = handlers_sp;
    caller->value[REGISTER_FP] = word_at(target, fp_slot);
    caller->value[REGISTER_BASE] = word_at(target, slot_in(target, other, REGISTER_BASE));
}
