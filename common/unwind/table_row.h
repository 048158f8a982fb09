/* Runs a function's call-frame program, for the general registers. Safe in a signal handler. */
#pragma once

#include "common/base/eh_frame.h"
#include "common/unwind/rule.h"

/* A general register's column is its number. */
enum { COLUMN_RETURN = REGISTER_COUNT, COLUMN_IGNORED, COLUMNS };

enum cell_mode {
    CELL_UNDEFINED,
    CELL_VALUE,           /* base + offset */
    CELL_MEMORY,          /* the word at base + offset */
    CELL_COMPUTED_VALUE,  /* the expression's result */
    CELL_COMPUTED_MEMORY, /* the word at that address */
    CELL_UNTRACKED,       /* in no general register */
};

/* Like a location, but with room for what a rule cannot hold. */
struct cfi_cell {
    uint8_t mode;
    uint8_t base; /* a register or BASE_CFA */
    uint32_t expression_size;
    const uint8_t *expression; /* in the tables */
    int64_t offset;
};

struct cfi_row {
    struct cfi_cell cfa, cell[COLUMNS];
};

/* The row in force at `pc`, which `description` covers. False if the program cannot be read. */
bool table_row(const struct frame_description *description, uint64_t pc, struct cfi_row *row);

static inline struct cursor cell_expression(const struct cfi_cell *cell)
{
    return cursor_over(cell->expression, cell->expression_size);
}
