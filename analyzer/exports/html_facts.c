#include "analyzer/exports/html_facts.h"

#include "analyzer/analysis/comparing.h"
#include "analyzer/reports/reports.h"
#include "common/host/text.h"

/* A copy of the analysis that prints into a list. */
struct listener {
    struct analysis analysis;
    json_t *lines;
};

static void keep_facts(struct printer *printer, const struct report_facts *facts)
{
    const struct listener *listener =
        (const void *)((char *)printer - offsetof(struct listener, analysis.printer));
    for (guint i = 0; i < facts->lines->len; i++) {
        g_autofree char *label = text_printable(facts->labels->pdata[i]),
                        *line = text_printable(facts->lines->pdata[i]);
        json_array_append_new(listener->lines, json_pack("[s, s]", label, line));
    }
}

json_t *overview_lines(struct analysis *analysis)
{
    static const struct format keeping = {.facts = keep_facts};
    analysis_view(analysis, false); /* so that the copy has nothing left to load */
    g_autoptr(GHashTable) shown = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct listener listener = {*analysis, json_array()};
    listener.analysis.printer.format = &keeping;
    listener.analysis.warnings_shown = shown;
    report_overview(&listener.analysis, NULL, NULL);
    return listener.lines;
}

uint8_t *significant_functions(struct analysis *analysis, const struct metric *metric,
                               uint32_t side)
{
    const struct metric *sort_metric = analysis->order.metric;
    analysis->order.metric = metric;
    g_autoptr(report_table) table = function_table(analysis);
    comparison_mark(analysis, table);
    analysis->order.metric = sort_metric;

    struct order order = analysis->order;
    order.metric = metric;
    uint8_t *marks = g_new0(uint8_t, analysis_view(analysis, false)->functions->len);
    for (guint i = 0; i < table->rows->len; i++) {
        const struct row *row = &g_array_index(table->rows, struct row, i);
        uint8_t *mark = &marks[((const struct function *)row->subject)->number];
        for (enum flavour flavour = EXCLUSIVE; flavour <= INCLUSIVE; flavour++) {
            if (!(row->significant[flavour] >> side & 1))
                continue;
            *mark |= flavour == EXCLUSIVE ? EXCLUSIVE_DIFFERS : INCLUSIVE_DIFFERS;
            *mark |= order_side_value(&order, row->values[flavour], side) >
                             order_side_value(&order, row->values[flavour], 0)
                         ? HAS_RISEN
                         : HAS_FALLEN;
        }
    }
    return marks;
}
