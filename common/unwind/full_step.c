#include "common/unwind/full_step.h"

#include "common/unwind/expression.h"
#include "common/unwind/table_row.h"

/* `cfa` is NULL while the frame address itself is being found. */
static bool evaluate(const struct cell *cell, const uint64_t *cfa, struct walk_target *target,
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

bool full_step(struct walk_target *target, const struct code_object *object, uint64_t lookup,
               struct registers *registers)
{
    static const uint32_t numbers[] = {
        [COLUMN_FP] = REGISTER_FP, [COLUMN_BASE] = REGISTER_BASE, [COLUMN_SP] = REGISTER_SP};
    struct frame_description description;
    struct row row;
    struct registers caller = {0};
    uint64_t cfa;
    if (!eh_frame_find(&object->index, &object->frames, lookup, &description) ||
        !table_row(&description, lookup, &row) ||
        !evaluate(&row.cfa, NULL, target, registers, &cfa) ||
        !evaluate(&row.cell[COLUMN_RETURN], &cfa, target, registers, &caller.pc))
        return false;
    if (row.cell[COLUMN_SP].mode == CELL_UNDEFINED)
        row.cell[COLUMN_SP] = (struct cell){.mode = CELL_VALUE, .base = BASE_CFA};
    for (enum column column = COLUMN_FP; column <= COLUMN_SP; column++)
        if (evaluate(&row.cell[column], &cfa, target, registers, &caller.value[numbers[column]]))
            caller.known |= REGISTER_BIT(numbers[column]);
    if (!(caller.known & REGISTER_BIT(REGISTER_SP)))
        return false;
    caller.pc = strip_signature(caller.pc);
    *registers = caller;
    return true;
}
