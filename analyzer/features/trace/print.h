/* -trace and its settings. A trace is too long for a table, so it has printers of its own. */
#pragma once

#include "analyzer/features/trace/walk.h"
#include "analyzer/reports/reports.h"

checked_report report_trace;
setter select_trace, set_trace_details;

/* What text adds to TracerGrind's lines. */
enum trace_detail {
    DETAIL_SYMBOLS = 1 << 0,
    DETAIL_LINES = 1 << 1,
    DETAIL_BRANCHES = 1 << 2,
    DETAIL_KERNEL = 1 << 3,
};

enum { TRACE_OUTPUT_SIZE = 1 << 16 };

/* Gathers lines, since a call to stdio for each field would take most of the time. */
struct trace_output {
    const struct analysis *analysis;
    const struct image *image;
    GHashTable *variable_names; /* from struct symbol to its text, in the printer's format */
    bool has_failed;
    bool is_json, has_row; /* for trace_print_rows */
    char *at;
    char bytes[2 * TRACE_OUTPUT_SIZE]; /* the second half takes whatever one line adds */
};

void trace_print_text(struct trace_output *output);
void trace_print_rows(struct trace_output *output); /* as CSV or JSON */

void trace_output_flush(struct trace_output *output);

/* Text of any length. */
void trace_output_string(struct trace_output *output, const GString *text);

/* The name of the variable that an access touches, as `spell` gave it once; or NULL. */
const GString *trace_output_variable(struct trace_output *output, const struct trace_entry *access,
                                     GString *(*spell)(struct trace_output *, const char *),
                                     uint64_t *offset);

#define PUT_LITERAL(output, text) ((output)->at = mempcpy((output)->at, text, sizeof(text) - 1))

static inline void trace_output_decimal(struct trace_output *output, uint64_t number)
{
    char digits[20], *first = digits + sizeof digits;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    for (char *at = output->at; first < digits + sizeof digits; output->at = at)
        *at++ = *first++;
}

/* The lowest `count` digits. */
static inline void trace_output_hex(struct trace_output *output, uint64_t number, unsigned count)
{
    char *const start = output->at;
    for (unsigned i = count; i--; number >>= 4)
        start[i] = "0123456789abcdef"[number & 15];
    output->at = start + count;
}

static inline void trace_output_address(struct trace_output *output, uint64_t address)
{
    PUT_LITERAL(output, "0x");
    trace_output_hex(output, address, (g_bit_storage(address) + 3) / 4);
}

static inline void trace_output_end_line(struct trace_output *output)
{
    if (output->at >= output->bytes + TRACE_OUTPUT_SIZE)
        trace_output_flush(output);
}
