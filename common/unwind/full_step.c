#include "common/unwind/full_step.h"

#include "common/unwind/expression.h"
#include "common/unwind/table_row.h"

/* `cfa` is NULL while the frame address itself is being found. */
static bool evaluate(const struct cfi_cell *cell, const uint64_t *cfa, struct walk_target *target,
                     const struct registers *registers, uint64_t *value)
{
    if (cell->mode == CELL_UNDEFINED || cell->mode == CELL_UNTRACKED)
        return false;
    if (cell->mode == CELL_COMPUTED_VALUE || cell->mode == CELL_COMPUTED_MEMORY) {
        if (!expression_evaluate(cell_expression(cell), cfa, target, registers, value))
            return false;
    } else if (cell->base == BASE_CFA ? cfa != NULL : registers->known & REGISTER_BIT(cell->base)) {
        *value =
            (cell->base == BASE_CFA ? *cfa : registers->value[cell->base]) + (uint64_t)cell->offset;
    } else {
        return false;
    }
    return cell->mode == CELL_VALUE || cell->mode == CELL_COMPUTED_VALUE ||
           target_read_word(target, *value, value);
}

/* Tables go on naming a register's slot after an epilogue has popped it, and a copy lacks that. */
static bool is_popped(const struct cfi_cell *cell, uint64_t cfa, const struct registers *registers)
{
    return cell->mode == CELL_MEMORY && cell->base == BASE_CFA && cell->offset < 0 &&
           registers->value[REGISTER_SP] - (cfa + (uint64_t)cell->offset) - 1 <
               REGISTER_COUNT * sizeof(uint64_t);
}

bool full_step(struct walk_target *target, const struct code_object *object, uint64_t lookup,
               struct registers *registers)
{
    struct frame_description description;
    struct cfi_row row;
    struct registers caller = {0};
    uint64_t cfa;
    if (!eh_frame_find(&object->index, &object->frames, lookup, &description) ||
        !table_row(&description, lookup, &row) ||
        !evaluate(&row.cfa, NULL, target, registers, &cfa) ||
        !evaluate(&row.cell[COLUMN_RETURN], &cfa, target, registers, &caller.pc))
        return false;
    if (row.cell[REGISTER_SP].mode == CELL_UNDEFINED)
        row.cell[REGISTER_SP] = (struct cfi_cell){.mode = CELL_VALUE, .base = BASE_CFA};
    for (uint32_t number = 0; number < REGISTER_COUNT; number++) {
        if (target->is_copy && is_popped(&row.cell[number], cfa, registers))
            row.cell[number] = (struct cfi_cell){.mode = CELL_VALUE, .base = (uint8_t)number};
        if (evaluate(&row.cell[number], &cfa, target, registers, &caller.value[number]))
            caller.known |= REGISTER_BIT(number);
    }
    if (!(caller.known & REGISTER_BIT(REGISTER_SP)))
        return false;
    caller.pc = strip_signature(caller.pc);
    *registers = caller;
    return true;
}
