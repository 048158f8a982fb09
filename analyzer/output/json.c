/* One object for the whole run, written a row at a time. */
#include "analyzer/output/printer.h"
#include "common/host/text.h"

#include <inttypes.h>

/* Fifteen digits keep every nanosecond of eleven days, and add none of their own. */
#define DUMP_FLAGS (JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

json_t *metrics_json(const GArray *metrics, const uint64_t *values)
{
    json_t *object = json_object();
    for (guint i = 0; i < metrics->len; i++) {
        const struct metric *metric = &g_array_index(metrics, struct metric, i);
        json_object_set_new(object, metric->name,
                            metric->kind == METRIC_COUNT
                                ? json_integer((json_int_t)metric_amount(metric, values))
                                : json_real(metric_value(metric, values)));
    }
    return object;
}

static json_t *cell_json(struct cell cell)
{
    switch (cell.kind) {
    case CELL_TEXT:
        return text_json(cell.text);
    case CELL_NUMBER:
        return json_integer((json_int_t)cell.number);
    case CELL_ADDRESS:
        return json_sprintf("0x%" PRIx64, cell.number);
    case CELL_FLAG:
        return json_boolean(cell.number);
    case CELL_SECONDS:
        return json_real((double)cell.number / 1e9);
    case CELL_REAL:
        return json_real(cell.real);
    default:
        return json_null();
    }
}

void json_put_cell(FILE *out, struct cell cell)
{
    g_autoptr(json_t) value = cell_json(cell);
    json_dumpf(value, out, DUMP_FLAGS);
}

static void add_flavours(json_t *object, const struct printer *printer, const struct row *row,
                         size_t side)
{
    for (enum flavour flavour = 0; flavour < FLAVOURS; flavour++)
        if (row->values[flavour])
            json_object_set_new(
                object, flavour_names[flavour],
                metrics_json(printer->metrics,
                             side_values(printer->order->sides, row->values[flavour], side)));
}

static json_t *intervals_json(const struct order *order, const struct row *row)
{
    json_t *intervals = json_object();
    for (enum flavour flavour = 0; flavour < FLAVOURS; flavour++) {
        const double change = row->values[flavour] ? row_change(order, row, flavour) : 0;
        if (row->values[flavour])
            json_object_set_new(
                intervals, flavour_names[flavour],
                json_pack("[ff]", change - row->margin[flavour], change + row->margin[flavour]));
    }
    return intervals;
}

static json_t *row_json(const struct printer *printer, const struct report_table *table,
                        const struct row *row)
{
    json_t *object = json_object();
    for (size_t i = 0; table->fields[i]; i++)
        json_object_set_new(object, table->fields[i], cell_json(row->cells[i]));
    add_flavours(object, printer, row, 0);
    json_t *compared = printer->order->sides->count > 1 ? json_array() : NULL;
    for (size_t side = 1; side < printer->order->sides->count; side++) {
        json_t *other = json_object(), *significant = json_object();
        add_flavours(other, printer, row, side);
        for (enum flavour flavour = 0; flavour < FLAVOURS; flavour++)
            if (row->values[flavour])
                json_object_set_new(significant, flavour_names[flavour],
                                    json_boolean(row->significant[flavour] >> side & 1));
        json_object_set_new(other, "significant", significant);
        if (table->has_margins)
            json_object_set_new(other, "interval", intervals_json(printer->order, row));
        if (table->drifts[side] > 0)
            json_object_set_new(other, "drift", json_real(table->drifts[side]));
        json_array_append_new(compared, other);
    }
    if (compared)
        json_object_set_new(object, "compared", compared);
    return object;
}

void json_begin_report(struct printer *printer, const char *key)
{
    const unsigned count = printer_begin(printer, key);
    if (count > 1)
        fprintf(printer->out, "\"%s#%u\": ", key, count);
    else
        fprintf(printer->out, "\"%s\": ", key);
}

static json_t *neighbours_json(const struct printer *printer, const struct report_table *table,
                               guint first, enum row_kind kind)
{
    const struct row *rows = (const struct row *)table->rows->data;
    json_t *list = json_array();
    for (guint i = first; i < table->rows->len && rows[i].kind == kind; i++)
        json_array_append_new(list, row_json(printer, table, &rows[i]));
    return list;
}

static json_t *calls_json(const struct printer *printer, const struct report_table *table,
                          guint first)
{
    json_t *calls = neighbours_json(printer, table, first, ROW_CALLEE);
    for (size_t i = 0; i < json_array_size(calls); i++) {
        json_t *call = json_array_get(calls, i);
        json_object_set(call, "name", json_object_get(call, table->fields[0]));
        for (const char *const *field = table->fields; *field; field++)
            json_object_del(call, *field);
    }
    return calls;
}

static void print_table(struct printer *printer, const struct report_table *table)
{
    const struct row *rows = (const struct row *)table->rows->data;
    const char *separator = "\n ";
    json_begin_report(printer, table->key);
    fputc('[', printer->out);
    for (guint i = 0; i < table->rows->len; i++) {
        if (rows[i].kind != ROW_PLAIN)
            continue;
        g_autoptr(json_t) object = row_json(printer, table, &rows[i]);
        if (table->layout == LAYOUT_CALLS) {
            guint first = i;
            while (first && rows[first - 1].kind == ROW_CALLER)
                first--;
            json_object_set_new(object, "callers",
                                neighbours_json(printer, table, first, ROW_CALLER));
            json_object_set_new(object, "callees",
                                neighbours_json(printer, table, i + 1, ROW_CALLEE));
        }
        if (table->layout == LAYOUT_SPOTS)
            json_object_set_new(object, "calls", calls_json(printer, table, i + 1));
        fputs(separator, printer->out);
        json_dumpf(object, printer->out, DUMP_FLAGS);
        separator = ",\n ";
    }
    fputc(']', printer->out);
}

static void print_facts(struct printer *printer, const struct report_facts *facts)
{
    json_begin_report(printer, facts->key);
    json_dumpf(facts->values, printer->out, DUMP_FLAGS);
}

const struct format json_format = {"json", print_table, print_facts, "{", ",\n", "}\n"};
