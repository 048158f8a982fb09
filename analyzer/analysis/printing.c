#include "analyzer/analysis/printing.h"

#include "analyzer/analysis/comparing.h"
#include "analyzer/analysis/warnings.h"
#include "common/host/text.h"

#include <inttypes.h>

bool analysis_prints_text(const struct analysis *analysis)
{
    return analysis->printer->format == &text_format;
}

static bool is_of_wall(const struct metric *metric)
{
    return metric && (metric->meaning == MEANS_WALL || metric->meaning == MEANS_WALL_BLOCKED);
}

bool analysis_names_wall(const struct analysis *analysis)
{
    bool is_asked = is_of_wall(analysis->order.metric);
    for (guint i = 0; analysis->choices && i < analysis->choices->len; i++)
        is_asked |= is_of_wall(g_array_index(analysis->choices, struct metric_choice, i).metric);
    return is_asked;
}

size_t analysis_limit(const struct analysis *analysis, size_t for_text)
{
    return analysis->has_limit ? analysis->limit : analysis_prints_text(analysis) ? for_text : 0;
}

char *analysis_title(const struct analysis *analysis, const char *what)
{
    const struct order *order = &analysis->order;
    return order->is_by_label
               ? g_strconcat(what, " sorted by name", NULL)
               : g_strconcat(what, " sorted by ",
                             order->comparison >= COMPARE_DELTA ? "the change in " : "",
                             flavour_names[order->flavour], " ", order->metric->name, NULL);
}

GPtrArray *analysis_warnings(const struct analysis *analysis)
{
    const struct profile *profile = analysis_profile(analysis);
    GPtrArray *warnings = warnings_of(profile);
    g_autoptr(GString) filters = g_string_new(NULL);
    for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++) {
        g_autofree char *word =
            analysis->filters[kind] ? text_shell_word(analysis->filters[kind]) : NULL;
        if (word)
            g_string_append_printf(filters, " -%s %s", filter_names[kind], word);
    }
    const uint64_t taken = quality_samples(&profile->quality);
    if (filters->len && profile->catalog->is_exact)
        g_ptr_array_add(warnings, g_strdup_printf("filtered by%s: totals are those of that part",
                                                  filters->str));
    else if (filters->len)
        g_ptr_array_add(warnings, g_strdup_printf("filtered by%s: totals are those of %" PRIu64
                                                  " of the %" PRIu64 " samples",
                                                  filters->str, taken,
                                                  taken + profile->quality.unselected_samples));
    return warnings;
}

/* False if it has been shown before. */
static bool note_shown(const struct analysis *analysis, const char *warning)
{
    return g_hash_table_add(analysis->printer->warnings_shown, g_strdup(warning));
}

void analysis_warn(const struct analysis *analysis, const char *warning)
{
    if (note_shown(analysis, warning))
        say("warning: %s", warning);
}

void analysis_warn_of_all(const struct analysis *analysis, const GPtrArray *warnings)
{
    for (guint i = 0; i < warnings->len; i++)
        analysis_warn(analysis, warnings->pdata[i]);
}

/* Among the output if people read that; otherwise on standard error. */
static void show_new_warnings(const struct analysis *analysis, bool is_for_people)
{
    g_autoptr(GPtrArray) warnings = analysis_warnings(analysis);
    g_autoptr(report_facts) facts = facts_new("warnings");
    for (guint i = 0; i < warnings->len; i++) {
        if (!is_for_people)
            analysis_warn(analysis, warnings->pdata[i]);
        else if (note_shown(analysis, warnings->pdata[i]))
            facts_say(facts, "Warning", "%s", (const char *)warnings->pdata[i]);
    }
    if (facts->lines->len)
        text_format.facts(analysis->printer, facts);
}

/* JSON names the metrics, once in each document. */
static void tell_of_estimates(const struct analysis *analysis, bool is_for_people)
{
    struct printer *printer = analysis->printer;
    const char *notice = metrics_estimate_notice(analysis->metrics);
    const bool is_json = printer->format == &json_format;
    if (!notice ||
        (is_json ? printer_has_printed(printer, "estimated") : printer->has_told_of_estimates))
        return;
    printer->has_told_of_estimates |= !is_json;
    g_autoptr(report_facts) facts = facts_new("estimated");
    facts_say(facts, "Note", "%s", notice);
    for (guint i = 0; i < analysis->metrics->len; i++)
        if (g_array_index(analysis->metrics, struct metric, i).estimate)
            facts_set(facts, g_array_index(analysis->metrics, struct metric, i).name, json_true());
    if (is_for_people || is_json)
        printer->format->facts(printer, facts);
    else
        say("note: %s", notice);
}

void analysis_print_table(const struct analysis *analysis, struct report_table *table)
{
    comparison_mark(analysis, table); /* among all its rows, so that a limit changes no verdict */
    table_apply_limit(table);
    const bool is_for_people = analysis_prints_text(analysis) && table->layout != LAYOUT_FOLDED;
    show_new_warnings(analysis, is_for_people);
    if (table->layout != LAYOUT_FOLDED || analysis->order.metric->estimate)
        tell_of_estimates(analysis, is_for_people);
    analysis->printer->order = &analysis->order;
    analysis->printer->choices = analysis->choices;
    analysis->printer->total = comparison_take_means(analysis, table);
    analysis->printer->format->table(analysis->printer, table);
}

void analysis_print_facts(const struct analysis *analysis, const struct report_facts *facts)
{
    if (!json_object_get(facts->values, "warnings"))
        show_new_warnings(analysis, analysis_prints_text(analysis));
    for (guint i = 0; i < facts->labels->len; i++)
        if (strcmp(facts->labels->pdata[i], "Warning") == 0)
            note_shown(analysis, facts->lines->pdata[i]);
    analysis->printer->has_told_of_estimates |=
        facts->tells_of_estimates && analysis_prints_text(analysis);
    analysis->printer->format->facts(analysis->printer, facts);
}
