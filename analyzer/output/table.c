#include "analyzer/output/table.h"

#include "common/host/text.h"

#include <inttypes.h>
#include <math.h>

struct report_table *table_new(const char *key, char *title, const char *const fields[],
                               unsigned flavours)
{
    struct report_table *table = g_new(struct report_table, 1);
    *table = (struct report_table){.key = key,
                                   .title = title,
                                   .fields = fields,
                                   .flavours = flavours,
                                   .rows = g_array_new(false, false, sizeof(struct row)),
                                   .owned = g_ptr_array_new_with_free_func(g_free)};
    return table;
}

void table_free(struct report_table *table)
{
    if (!table)
        return;
    g_free(table->title);
    g_array_unref(table->rows);
    g_ptr_array_unref(table->owned);
    g_free(table);
}

void *table_keep(struct report_table *table, void *memory)
{
    g_ptr_array_add(table->owned, memory);
    return memory;
}

const char *table_format(struct report_table *table, const char *format, ...)
{
    return table_keep(table, FORMATTED(format));
}

size_t table_field_count(const struct report_table *table)
{
    return g_strv_length((char **)table->fields);
}

void table_add(struct report_table *table, struct row row)
{
    if (row.cells)
        row.cells =
            table_keep(table, g_memdup2(row.cells, table_field_count(table) * sizeof *row.cells));
    g_array_append_val(table->rows, row);
}

void table_add_remark(struct report_table *table, const char *label)
{
    table_add(table, (struct row){.kind = ROW_REMARK, .label = label});
}

double order_side_value(const struct order *order, const uint64_t *values, size_t side)
{
    const double value = metric_value(order->metric, side_values(order->sides, values, side));
    return order->metric->kind == METRIC_RATIO ? value : value / side_runs(order->sides, side);
}

double order_value(const struct order *order, const uint64_t *values)
{
    double most = order_side_value(order, values, 0);
    for (size_t side = 1; side < order->sides->count; side++)
        most = fmax(most, order_side_value(order, values, side));
    return most;
}

/* Where differences are shown, the largest comes first. */
static double sort_value(const struct order *order, const uint64_t *values)
{
    if (order->comparison < COMPARE_DELTA)
        return order_value(order, values);
    double most = 0;
    for (size_t side = 1; side < order->sides->count; side++)
        most = fmax(
            most, fabs(order_side_value(order, values, side) - order_side_value(order, values, 0)));
    return most;
}

static int compare_flavour(const struct row *x, const struct row *y, const struct order *order,
                           enum flavour flavour)
{
    if (!x->values[flavour] || !y->values[flavour])
        return 0;
    const double a = sort_value(order, x->values[flavour]),
                 b = sort_value(order, y->values[flavour]);
    return (a < b) - (a > b);
}

static int compare_rows(const void *a, const void *b, void *argument)
{
    const struct row *x = a, *y = b;
    const struct order *order = argument;
    int result = order->is_by_label ? 0 : compare_flavour(x, y, order, order->flavour);
    for (enum flavour flavour = 0; flavour < FLAVOURS && !result && !order->is_by_label; flavour++)
        result = compare_flavour(x, y, order, flavour);
    result = result ? result : strcmp(x->label, y->label);
    return order->is_reversed ? -result : result;
}

void table_sort(struct report_table *table, size_t first, const struct order *order)
{
    if (first < table->rows->len) /* a stable sort */
        g_qsort_with_data(&g_array_index(table->rows, struct row, first),
                          (int)(table->rows->len - first), sizeof(struct row), compare_rows,
                          (void *)order);
}

void table_apply_limit(struct report_table *table)
{
    const size_t limit = table->limit;
    if (!limit || table->rows->len <= limit)
        return;
    table->hidden_rows += table->rows->len - limit;
    g_array_set_size(table->rows, (guint)limit);
}

struct report_facts *facts_new(const char *key)
{
    struct report_facts *facts = g_new(struct report_facts, 1);
    *facts = (struct report_facts){key, json_object(), g_ptr_array_new_with_free_func(g_free),
                                   g_ptr_array_new_with_free_func(g_free), false};
    return facts;
}

void facts_free(struct report_facts *facts)
{
    if (!facts)
        return;
    json_decref(facts->values);
    g_ptr_array_unref(facts->labels);
    g_ptr_array_unref(facts->lines);
    g_free(facts);
}

void facts_set(struct report_facts *facts, const char *key, json_t *value)
{
    json_object_set_new(facts->values, key, value);
}

void facts_set_count(struct report_facts *facts, const char *key, uint64_t count)
{
    facts_set(facts, key, json_integer((json_int_t)count));
}

void facts_say(struct report_facts *facts, const char *label, const char *format, ...)
{
    g_ptr_array_add(facts->labels, g_strdup(label));
    g_ptr_array_add(facts->lines, FORMATTED(format));
}

void facts_state_count(struct report_facts *facts, const char *key, const char *label,
                       uint64_t count)
{
    facts_set_count(facts, key, count);
    facts_say(facts, label, "%" PRIu64, count);
}
