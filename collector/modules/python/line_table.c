#include "collector/modules/python/line_table.h"

enum { NO_LINE_STEP = -128, CODE_UNIT = 2 };

/* The kinds of entry from 3.11 on. Below the first, the line stays as it is. */
enum { KIND_SAME_LINE = 10, KIND_NO_COLUMNS = 13, KIND_LONG = 14, KIND_NO_LOCATION = 15 };

/* Pairs of bytes: how far the bytecode goes on, and how far the line moves. */
static int64_t moves_in_pairs(enum line_format format, struct cursor table, uint64_t offset)
{
    int64_t moved = 0;
    for (uint64_t end = 0; cursor_left(&table) >= 2 && end <= offset;) {
        end += cursor_fixed(&table, 1);
        const int64_t step = sign_extend(cursor_fixed(&table, 1), 8);
        if (format == LINES_AT_STARTS ? end <= offset : step != NO_LINE_STEP)
            moved += step;
    }
    return moved;
}

/* Six bits to a byte, with the sign in the lowest bit of all. */
static int64_t signed_number(struct cursor *table)
{
    uint64_t value = 0, byte = 64;
    for (unsigned shift = 0; byte & 64 && shift < 36; shift += 6) {
        byte = cursor_fixed(table, 1);
        value |= (byte & 63) << shift;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* Only the first byte of an entry has its top bit set. */
static int64_t moves_in_entries(struct cursor table, uint64_t offset)
{
    int64_t moved = 0;
    for (uint64_t end = 0; cursor_left(&table) && end <= offset;) {
        const uint64_t head = cursor_fixed(&table, 1), kind = head >> 3 & 15;
        if (!(head & 128))
            continue;
        end += CODE_UNIT * (head % 8 + 1);
        if (kind == KIND_NO_COLUMNS || kind == KIND_LONG)
            moved += signed_number(&table);
        else if (kind > KIND_SAME_LINE && kind != KIND_NO_LOCATION)
            moved += (int64_t)kind - KIND_SAME_LINE;
    }
    return moved;
}

uint32_t line_at(enum line_format format, struct cursor table, uint32_t first_line, uint64_t offset)
{
    const int64_t line =
        first_line + (format == LINES_WITH_COLUMNS ? moves_in_entries(table, offset)
                                                   : moves_in_pairs(format, table, offset));
    return line > 0 && line <= UINT32_MAX ? (uint32_t)line : first_line;
}
