#include "common/unwind/table_rule.h"

#include "common/unwind/expression.h"
#include "common/unwind/table_row.h"

/* Understands "register + offset", loaded at most once: what gcc emits around a realigned stack. */
static struct location expression_location(const struct cfi_cell *cell)
{
    struct cursor expression = cell_expression(cell);
    const uint64_t number = cursor_fixed(&expression, 1) - DW_OP_breg0;
    const int64_t offset = cursor_sleb(&expression);
    bool is_address = cell->mode == CELL_COMPUTED_MEMORY;
    if (!is_address && cursor_left(&expression) == 1 && *expression.at == DW_OP_deref) {
        expression.at++;
        is_address = true;
    }
    if (expression.failed || cursor_left(&expression) || number >= REGISTER_COUNT)
        return (struct location){0};
    return location_at(is_address ? LOCATION_MEMORY : LOCATION_VALUE, (uint32_t)number, offset);
}

/* `location` is unknown to begin with. False if the cell does not fit in it. */
static bool narrow(const struct cfi_cell *cell, struct location *location)
{
    if (cell->mode == CELL_VALUE || cell->mode == CELL_MEMORY)
        *location = location_at(cell->mode == CELL_VALUE ? LOCATION_VALUE : LOCATION_MEMORY,
                                cell->base, cell->offset);
    else if (cell->mode == CELL_COMPUTED_VALUE || cell->mode == CELL_COMPUTED_MEMORY)
        *location = expression_location(cell);
    return cell->mode == CELL_UNDEFINED || location->mode != LOCATION_UNKNOWN;
}

struct rule table_rule(const struct frame_description *description, uint64_t pc)
{
    struct cfi_row row;
    if (!table_row(description, pc, &row))
        return (struct rule){.kind = RULE_COMPLEX};
    const struct cfi_cell *cell = row.cell;
    if (cell[COLUMN_RETURN].mode == CELL_UNDEFINED)
        return (struct rule){.kind = RULE_OUTERMOST};
    struct rule rule = {.kind = RULE_TABLE};
    const bool fits =
        !description->is_signal_frame && cell[REGISTER_SP].mode == CELL_UNDEFINED &&
        narrow(&row.cfa, &rule.cfa) && narrow(&cell[COLUMN_RETURN], &rule.return_address) &&
        narrow(&cell[REGISTER_FP], &rule.fp) && narrow(&cell[REGISTER_BASE], &rule.base);
    return fits ? rule : (struct rule){.kind = RULE_COMPLEX};
}
