#include "analyzer/exports/html_facts.h"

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
