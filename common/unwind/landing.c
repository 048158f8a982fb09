#include "common/unwind/landing.h"

#include "common/unwind/effect.h"
#include "common/unwind/table_row.h"

enum {
    WORD = sizeof(uint64_t),
    LARGEST_FRAME = 8192,
    LARGEST_FUNCTION = 2048,
    LAST_STEPS = 96, /* from the overwriting to the change of stacks */
    LAST_BYTES = 8,  /* from there to the jump */
};

#if defined(__x86_64__)
enum { RETURN_NUMBER = REGISTER_COUNT };
#else
enum { RETURN_NUMBER = REGISTER_LINK };
#endif

static bool changes_stack(const struct effect *effect)
{
    const struct move *move = effect->moves;
    return effect->move_count && move->kind != MOVE_STORE && move->reg == REGISTER_SP &&
           move->base != REGISTER_SP && move->base != REGISTER_FP;
}

bool may_be_landing(const struct frame_description *function, const struct span *text, uint64_t pc)
{
    /* The first two registers carry the exception. Hardly any other function saves them. The
     * row before `pc` serves for a return address too. */
    struct cfi_row row;
    if (function->end - function->start > LARGEST_FUNCTION || !table_row(function, pc - 1, &row) ||
        row.cell[0].mode != CELL_MEMORY || row.cell[1].mode != CELL_MEMORY)
        return false;
    struct effect effect;
    for (uint64_t at = function->start; at < pc && effect_at(text, at, &effect);
         at += effect.length)
        if (changes_stack(&effect) && pc - at <= LAST_BYTES)
            return true;
    /* After the call that overwrites, there is one more: a hook for debuggers. */
    for (uint32_t steps = 0, calls = 0, zeroed = 0; steps < LAST_STEPS && calls <= 1; steps++) {
        if (!effect_at(text, pc, &effect) ||
            !(effect_falls_through(&effect) || effect.flow == FLOW_JUMP))
            return false;
        if (changes_stack(&effect)) /* on aarch64 a plain return does so too, by nothing */
            return !(zeroed & REGISTER_BIT(effect.moves[0].base));
        if (effect.move_count && effect.moves[0].kind == MOVE_CONSTANT && !effect.moves[0].offset)
            zeroed |= REGISTER_BIT(effect.moves[0].reg);
        calls += effect.flow == FLOW_CALL;
        pc = effect.flow == FLOW_JUMP ? effect.target : pc + effect.length;
    }
    return false;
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

/* The handler's record began as a copy of `own`, which is the caller's. Only these functions save
 * the first two registers, and all alike. */
static bool is_outer_record(struct walk_target *target, uint64_t record, uint64_t own,
                            uint64_t sp_offset)
{
    const uint64_t first = slot_in(target, record, 0), own_first = slot_in(target, own, 0);
    if (first < own_first ||
        slot_in(target, record, 1) - first != slot_in(target, own, 1) - own_first)
        return false;
    const uint64_t sp = word_at(target, record + sp_offset),
                   return_slot = slot_in(target, record, RETURN_NUMBER);
    return sp > word_at(target, own + sp_offset) && first < sp && return_slot < sp &&
           return_slot > slot_in(target, own, RETURN_NUMBER);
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
    const uint64_t own = mention - (uint64_t)RETURN_NUMBER * WORD;
    uint64_t other = sp;
    for (uint64_t left = (end - sp) / WORD; !is_outer_record(target, other, own, sp_field - own);
         other += WORD)
        if (!left--)
            return;
    const uint64_t handlers_sp = word_at(target, other + sp_field - own);

    const uint64_t call = strip_signature(word_at(target, slot_in(target, other, RETURN_NUMBER)));
    const uint64_t fp_slot = slot_in(target, other, REGISTER_FP), fp = caller->value[REGISTER_FP];
    const bool has_lost_pc = strip_signature(word_at(target, sp_field + WORD)) != caller->pc;
    /* The frame pointer is overwritten before the return address. */
    const bool has_lost_fp =
        fp_slot != slot_in(target, own, REGISTER_FP) && word_at(target, fp_slot) == fp;
    if (!has_lost_pc && !has_lost_fp)
        return;
    caller->pc = has_lost_pc ? caller->pc : call;
    caller->value[REGISTER_SP] = handlers_sp;
    caller->value[REGISTER_FP] = word_at(target, fp_slot);
    caller->value[REGISTER_BASE] = word_at(target, slot_in(target, other, REGISTER_BASE));
}
