#include "common/python/line_table.h"

enum { NO_LINE_STEP = -128, CODE_UNIT = 2 };

/* The kinds of entry from 3.11 on. Below the first, the line stays as it is. */
enum { KIND_SAME_LINE = 10, KIND_NO_COLUMNS = 13, KIND_LONG = 14, KIND_NO_LOCATION = 15 };

/* A stretch of bytecode with one line. */
struct row {
    uint64_t size;
    int64_t step; /* from the line of the last row that had one */
    bool has_line;
};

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
static struct row next_entry(struct cursor *table)
{
    const uint64_t head = cursor_fixed(table, 1), kind = head >> 3 & 15;
    struct row row = {CODE_UNIT * (head % 8 + 1), 0, kind != KIND_NO_LOCATION};
    if (kind == KIND_NO_COLUMNS || kind == KIND_LONG)
        row.step = signed_number(table);
    else if (kind > KIND_SAME_LINE && row.has_line)
        row.step = (int64_t)kind - KIND_SAME_LINE;
    while (cursor_left(table) && *table->at < 128)
        table->at++;
    return row;
}

static struct row next_pair(enum line_format format, struct cursor *table)
{
    const uint64_t size = cursor_fixed(table, 1);
    const int64_t step = sign_extend(cursor_fixed(table, 1), 8);
    const bool has_line = format == LINES_AT_STARTS || step != NO_LINE_STEP;
    return (struct row){size, has_line ? step : 0, has_line};
}

uint32_t line_at(enum line_format format, struct cursor table, uint32_t first_line, uint64_t offset)
{
    int64_t line = first_line;
    for (uint64_t end = 0; end <= offset && cursor_left(&table);) {
        const struct row row =
            format == LINES_WITH_COLUMNS ? next_entry(&table) : next_pair(format, &table);
        end += row.size;
        if (end > offset && !row.has_line)
            return 0;
        if (end <= offset || format != LINES_AT_STARTS) /* where a step is for what follows */
            line += row.step;
    }
    return line > 0 && line <= UINT32_MAX ? (uint32_t)line : 0;
}
