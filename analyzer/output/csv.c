/* A heading row and then a row each, with a blank line between reports. */
#include "analyzer/output/printer.h"
#include "common/host/text.h"

#include <inttypes.h>

/* A leading apostrophe keeps a spreadsheet from taking a name for a formula. */
static void put_text(FILE *out, const char *text)
{
    g_autofree char *safe = text_printable(text);
    const char first = safe[strspn(safe, " ")];
    const bool needs_quotes = strpbrk(safe, ",;\" ");
    fputs(needs_quotes ? "\"" : "", out);
    fputs(first && strchr("=+-@", first) ? "'" : "", out);
    for (const char *at = safe; *at; at++) {
        if (*at == '"')
            fputc('"', out);
        fputc(*at, out);
    }
    fputs(needs_quotes ? "\"" : "", out);
}

void csv_put_cell(FILE *out, struct cell cell)
{
    if (cell.kind == CELL_TEXT)
        put_text(out, cell.text);
    else if (cell.kind == CELL_FLAG)
        fputs(cell.number ? "true" : "false", out);
    else if (cell.kind == CELL_SECONDS)
        fprintf(out, "%.9f", (double)cell.number / 1e9);
    else if (cell.kind == CELL_REAL)
        fprintf(out, "%.15g", cell.real);
    else if (cell.kind != CELL_NULL)
        fprintf(out, cell.kind == CELL_ADDRESS ? "0x%" PRIx64 : "%" PRIu64, cell.number);
}

static void put_flavour(const struct printer *printer, enum flavour flavour, size_t side,
                        const struct row *row)
{
    g_autofree char *suffix = side ? g_strdup_printf("#%zu", side + 1) : NULL;
    const uint64_t *values = row && row->values[flavour]
                                 ? side_values(printer->order->sides, row->values[flavour], side)
                                 : NULL;
    for (guint i = 0; i < printer->metrics->len; i++) {
        const struct metric *metric = &g_array_index(printer->metrics, struct metric, i);
        g_autofree char *heading =
            row ? NULL : g_strconcat(flavour_names[flavour], ".", metric->name, suffix, NULL);
        fputc(',', printer->out);
        if (!row)
            put_text(printer->out, heading);
        else if (values && metric->kind == METRIC_COUNT)
            fprintf(printer->out, "%" PRIu64, metric_amount(metric, values));
        else if (values)
            fprintf(printer->out, "%.15g", metric_value(metric, values));
    }
    if (side && !row)
        fprintf(printer->out, ",%s.significant%s", flavour_names[flavour], suffix);
    else if (side)
        fputs(!values                                 ? ","
              : row->significant[flavour] >> side & 1 ? ",true"
                                                      : ",false",
              printer->out);
}

static void put_interval(const struct printer *printer, enum flavour flavour, const struct row *row)
{
    const double change =
        row && row->values[flavour] ? row_change(printer->order, row, flavour) : 0;
    if (!row)
        fprintf(printer->out, ",%s.low#2,%s.high#2", flavour_names[flavour],
                flavour_names[flavour]);
    else if (row->values[flavour])
        fprintf(printer->out, ",%.15g,%.15g", change - row->margin[flavour],
                change + row->margin[flavour]);
    else
        fputs(",,", printer->out);
}

/* The headings, without a row. */
static void put_metrics(const struct printer *printer, const struct report_table *table,
                        unsigned flavours, const struct row *row)
{
    for (size_t side = 0; side < printer->order->sides->count; side++)
        for (enum flavour flavour = 0; flavour < FLAVOURS; flavour++)
            if (flavours >> flavour & 1)
                put_flavour(printer, flavour, side, row);
    for (enum flavour flavour = 0; flavour < FLAVOURS && table->has_margins; flavour++)
        if (flavours >> flavour & 1)
            put_interval(printer, flavour, row);
    for (size_t side = 1; side < printer->order->sides->count; side++)
        if (table->drifts[side] > 0 && row)
            fprintf(printer->out, ",%.15g", table->drifts[side]);
        else if (table->drifts[side] > 0)
            fprintf(printer->out, ",drift#%zu", side + 1);
    fputc('\n', printer->out);
}

/* In a table of calls, each row says whose caller or callee it is. */
static void put_relation(FILE *out, const struct row *row, const struct row **subject)
{
    if (row->kind == ROW_PLAIN)
        *subject = row;
    else if (row->kind == ROW_CALLER && *subject < row)
        for (*subject = row; (*subject)->kind != ROW_PLAIN;)
            ++*subject;
    csv_put_cell(out, (*subject)->cells[0]);
    fputs(row->kind == ROW_CALLER   ? ",caller,"
          : row->kind == ROW_CALLEE ? ",callee,"
                                    : ",self,",
          out);
}

static void print_table(struct printer *printer, const struct report_table *table)
{
    const bool has_calls = table->layout == LAYOUT_CALLS || table->layout == LAYOUT_SPOTS;
    const unsigned flavours = table->flavours | (has_calls ? 1U << ATTRIBUTED : 0);
    printer_begin(printer, table->key);
    if (has_calls)
        fputs(table->layout == LAYOUT_SPOTS ? "caller,relation," : "function,relation,",
              printer->out);
    for (size_t i = 0; table->fields[i]; i++)
        fprintf(printer->out, i ? ",%s" : "%s", table->fields[i]);
    put_metrics(printer, table, flavours, NULL);
    const struct row *subject = (const struct row *)table->rows->data;
    for (guint i = 0; i < table->rows->len; i++) {
        const struct row *row = &g_array_index(table->rows, struct row, i);
        if (row->kind == ROW_REMARK)
            continue;
        if (has_calls)
            put_relation(printer->out, row, &subject);
        for (size_t j = 0; table->fields[j]; j++) {
            fputs(j ? "," : "", printer->out);
            csv_put_cell(printer->out, row->cells[j]);
        }
        put_metrics(printer, table, flavours, row);
    }
}

/* Nested values get dotted keys. */
// NOLINTNEXTLINE(misc-no-recursion): jansson bounds the nesting of what it parses
static void put_fact(FILE *out, const char *key, json_t *value)
{
    const char *name;
    json_t *member;
    json_object_foreach(value, name, member)
    {
        g_autofree char *longer = key ? g_strconcat(key, ".", name, NULL) : g_strdup(name);
        put_fact(out, longer, member);
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        g_autofree char *longer = g_strdup_printf("%s.%zu", key, i);
        put_fact(out, longer, json_array_get(value, i));
    }
    if (json_is_object(value) || json_is_array(value))
        return;
    put_text(out, key);
    fputc(',', out);
    if (json_is_string(value))
        put_text(out, json_string_value(value));
    else if (!json_is_null(value))
        json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    fputc('\n', out);
}

static void print_facts(struct printer *printer, const struct report_facts *facts)
{
    printer_begin(printer, facts->key);
    fputs("key,value\n", printer->out);
    put_fact(printer->out, NULL, facts->values);
}

const struct format csv_format = {"csv", print_table, print_facts, "", "\n", ""};
