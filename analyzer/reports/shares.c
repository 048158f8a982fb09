#include "analyzer/reports/shares.h"

void shares_add_named(struct report_table *table, const char *name, const uint64_t *values)
{
    g_autofree struct cell *cells = g_new0(struct cell, table_field_count(table));
    cells[0] = text_cell(name);
    shares_add(table, name, values, cells);
}

struct report_table *shares_new(const struct analysis *analysis, const char *key, const char *what,
                                const char *const fields[])
{
    const struct order *order = &analysis->order;
    char *title =
        g_strconcat(what, " sorted by ", order->is_by_label ? "name" : order->metric->name, NULL);
    struct report_table *table = table_new(key, title, fields, EXCLUSIVE_ONLY);
    shares_add_named(table, special_site_names[SITE_TOTAL],
                     analysis_profile(analysis)->total.value);
    return table;
}

/* Such rows have no callees, so programs find the same numbers under both flavours. */
void shares_add(struct report_table *table, const char *label, const uint64_t *values,
                const struct cell *cells)
{
    table_add(table, (struct row){.label = label, .values = {values, values}, .cells = cells});
}

void shares_print(const struct analysis *analysis, struct report_table *table, const char *rest,
                  size_t text_limit)
{
    const size_t width = analysis->catalog->width;
    uint64_t *unshared = table_keep(
        table, g_memdup2(analysis_profile(analysis)->total.value, width * sizeof *unshared));
    for (guint i = 1; i < table->rows->len; i++)
        for (size_t j = 0; j < width; j++)
            unshared[j] -=
                MIN(unshared[j], g_array_index(table->rows, struct row, i).values[EXCLUSIVE][j]);
    if (!are_all_zero(unshared, width))
        shares_add_named(table, rest, unshared);
    table_sort(table, 1, &analysis->order);
    table->limit = analysis_limit(analysis, text_limit);
    analysis_print_table(analysis, table);
    table_free(table);
}
