/* Reads the table in which a code object gives the line of each piece of its bytecode. */
#pragma once

#include "common/base/bytes.h"

enum line_format {
    LINES_AT_STARTS,    /* 3.9 */
    LINES_IN_RANGES,    /* 3.10 */
    LINES_WITH_COLUMNS, /* from 3.11 */
};

/* The line of the instruction at that byte. It is 0 where the compiler has given none, as at the
 * start of an exception handler. */
uint32_t line_at(enum line_format format, struct cursor table, uint32_t first_line,
                 uint64_t offset);
