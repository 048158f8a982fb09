#include "analyzer/exports/html_facts.h"

#include "analyzer/exports/description.h"
#include "analyzer/reports/reports.h"
#include "analyzer/reports/summary.h"
#include "analyzer/reports/unnamed.h"
#include "common/host/text.h"

json_t *overview_lines(const struct analysis *analysis)
{
    g_autoptr(report_facts) facts = overview_facts(analysis);
    json_t *lines = json_array();
    for (guint i = 0; i < facts->lines->len; i++)
        json_array_append_new(lines, json_pack("[o, o]", printable_json(facts->labels->pdata[i]),
                                               printable_json(facts->lines->pdata[i])));
    return lines;
}

// NOLINTNEXTLINE(misc-no-recursion): the summary is four levels deep
static void make_printable(json_t *value)
{
    if (json_is_string(value)) {
        g_autofree char *text = text_printable(json_string_value(value));
        json_string_set(value, text);
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        make_printable(json_array_get(value, i));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        make_printable(json_object_iter_value(at));
}

/* A line without a label continues the one before. */
static void add_hints(json_t *hints, const struct report_facts *advice)
{
    for (guint i = 0; i < advice->lines->len;) {
        g_autoptr(GString) text = g_string_new(advice->lines->pdata[i]);
        while (++i < advice->lines->len && !*(const char *)advice->labels->pdata[i])
            g_string_append_printf(text, "; %s", (const char *)advice->lines->pdata[i]);
        json_array_append_new(hints, json_pack("{s:o, s:n}", "text", text_json(text->str), "next"));
    }
}

json_t *page_summary(const struct analysis *analysis)
{
    json_t *summary = summary_for_page(analysis);
    g_autoptr(report_table) functions = function_table(analysis);
    g_autoptr(report_facts) advice = unnamed_code_advice(analysis, functions);
    add_hints(json_object_get(summary, "hints"), advice);
    make_printable(summary);
    return summary;
}
