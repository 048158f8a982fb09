#include "analyzer/reports/listing.h"

#define HOT_SHARE 0.75 /* of the heaviest row, as in gprofng */

enum { CONTEXT_ROWS = 4, LONGEST_COLD_STRETCH = 16, TAB_WIDTH = 8 };

struct report_table *listing_new(const char *key, char *title, const char *const fields[])
{
    struct report_table *table = table_new(key, title, fields, BOTH_FLAVOURS);
    table->layout = LAYOUT_LISTING;
    return table;
}

const char *listing_subject(const GPtrArray *functions)
{
    const struct function *first = functions->pdata[0];
    return functions->len == 1 ? first->label : first->brief_name;
}

static void mark_hot_rows(struct report_table *table, const struct metric *metric)
{
    struct row *rows = (struct row *)table->rows->data;
    for (enum flavour flavour = EXCLUSIVE; flavour <= INCLUSIVE; flavour++) {
        uint64_t most = 0;
        for (guint i = 0; i < table->rows->len; i++)
            most = MAX(
                most, rows[i].values[flavour] ? metric_amount(metric, rows[i].values[flavour]) : 0);
        for (guint i = 0; i < table->rows->len && most; i++)
            rows[i].is_hot |=
                rows[i].values[flavour] &&
                (double)metric_amount(metric, rows[i].values[flavour]) >= HOT_SHARE * (double)most;
    }
}

static bool must_stay(const struct row *row, size_t width)
{
    return row->is_heading ||
           (row->kind != ROW_REMARK && !are_all_zero(row->values[INCLUSIVE], width));
}

static void elide_cold_rows(struct report_table *table, size_t width)
{
    g_autoptr(GArray) all = g_steal_pointer(&table->rows);
    const struct row *rows = (const struct row *)all->data;
    table->rows = g_array_new(false, false, sizeof(struct row));
    for (guint start = 0, end; start < all->len; start = end + 1) {
        for (end = start; end < all->len && !must_stay(&rows[end], width);)
            end++;
        const guint head = end - start > LONGEST_COLD_STRETCH ? CONTEXT_ROWS : end - start;
        g_array_append_vals(table->rows, rows + start, head);
        if (head < end - start) {
            table_add_remark(table,
                             table_format(table, "... %u lines without samples; -limit 0 shows all",
                                          end - start - 2 * CONTEXT_ROWS));
            g_array_append_vals(table->rows, rows + end - CONTEXT_ROWS, CONTEXT_ROWS);
        }
        g_array_append_vals(table->rows, rows + end, end < all->len);
    }
}

void listing_print(const struct analysis *analysis, struct report_table *table)
{
    mark_hot_rows(table, analysis->order.metric);
    if (analysis_prints_text(analysis) && analysis_limit(analysis, 1))
        elide_cold_rows(table, analysis->catalog->width);
    analysis_print_table(analysis, table);
}

const char *listing_line(struct report_table *table, const struct source_text *text, uint32_t line)
{
    if (!text || !line || line > text->lines->len)
        return "";
    GString *expanded = g_string_new(NULL);
    for (const char *at = text->lines->pdata[line - 1]; *at; at++)
        do
            g_string_append_c(expanded, *at == '\t' ? ' ' : *at);
        while (*at == '\t' && expanded->len % TAB_WIDTH);
    return table_keep(table, g_string_free(expanded, false));
}

void listing_add_heading(struct report_table *table, const char *label)
{
    table_add(table, (struct row){.kind = ROW_REMARK, .is_heading = true, .label = label});
}

void listing_add_caution(const struct analysis *analysis, struct report_table *table,
                         const struct source_file *file, const struct source_text *text)
{
    const char *trouble =
        !text ? "is neither in the archive nor at that path; -pathmap says where it is"
        : text->has_changed
            ? "has changed since the build or the start of the run, so its lines may not match"
            : NULL;
    if (trouble && analysis_prints_text(analysis))
        listing_add_heading(table, table_format(table, "Warning: %s %s", file->path, trouble));
    else if (trouble)
        say("warning: %s %s", file->path, trouble);
}
