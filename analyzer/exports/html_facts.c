#include "analyzer/exports/html_facts.h"

#include "analyzer/analysis/comparing.h"
#include "analyzer/exports/description.h"
#include "analyzer/reports/reports.h"

json_t *overview_lines(const struct analysis *analysis)
{
    g_autoptr(report_facts) facts = overview_facts(analysis);
    json_t *lines = json_array();
    for (guint i = 0; i < facts->lines->len; i++)
        json_array_append_new(lines, json_pack("[o, o]", printable_json(facts->labels->pdata[i]),
                                               printable_json(facts->lines->pdata[i])));
    return lines;
}

uint8_t *significant_functions(const struct analysis *analysis, const struct metric *metric,
                               uint32_t side)
{
    struct analysis own = *analysis;
    own.order.metric = metric;
    g_autoptr(report_table) table = function_table(&own);
    comparison_mark(&own, table);
    uint8_t *marks = g_new0(uint8_t, analysis_view(analysis, false)->functions->len);
    for (guint i = 0; i < table->rows->len; i++) {
        const struct row *row = &g_array_index(table->rows, struct row, i);
        uint8_t *mark = &marks[((const struct function *)row->subject)->number];
        for (enum flavour flavour = EXCLUSIVE; flavour <= INCLUSIVE; flavour++) {
            if (!(row->significant[flavour] >> side & 1))
                continue;
            *mark |= flavour == EXCLUSIVE ? EXCLUSIVE_DIFFERS : INCLUSIVE_DIFFERS;
            *mark |= order_side_value(&own.order, row->values[flavour], side) >
                             order_side_value(&own.order, row->values[flavour], 0)
                         ? HAS_RISEN
                         : HAS_FALLEN;
        }
    }
    return marks;
}
