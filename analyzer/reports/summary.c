#include "analyzer/reports/summary.h"

#include "analyzer/analysis/suggestions.h"
#include "analyzer/reports/findings.h"
#include "analyzer/reports/hotspots.h"
#include "analyzer/reports/programs.h"
#include "analyzer/reports/reports.h"
#include "common/host/text.h"

/* Rows of text, for about 40 lines in all. The last two count their totals. */
enum { FINDINGS = 2, HOTSPOTS = 5, PROGRAMS = 6, FUNCTIONS = 9 };
enum { HOTSPOTS_ON_PAGE = 10, CALLS_ON_PAGE = 3 };

#define LEAST_SHOWN_TIME 0.0005 /* text rounds anything less to 0.000 */

/* Such as _start, which only leads to the others. */
static void drop_idle_rows(struct report_table *functions, const struct order *order)
{
    struct row *rows = (struct row *)functions->rows->data;
    const enum flavour flavour =
        order->flavour == EXCLUSIVE && !order->metric->is_of_calls ? EXCLUSIVE : INCLUSIVE;
    guint kept = 1;
    for (guint i = 1; i < functions->rows->len; i++)
        if (order->metric->kind == METRIC_RATIO ||
            order_value(order, rows[i].values[flavour]) >= LEAST_SHOWN_TIME)
            rows[kept++] = rows[i];
    functions->hidden_rows += functions->rows->len - kept;
    g_array_set_size(functions->rows, kept);
}

/* Failing own code, the frame that the most costly spot has called. */
static const struct frame *frame_to_look_at(const struct report_table *hotspots)
{
    const struct frame *own = hottest_own_frame(hotspots);
    for (guint i = 0; i < hotspots->rows->len && !own; i++) {
        const struct frame *frame = g_array_index(hotspots->rows, struct row, i).subject;
        if (frame->function->object)
            return frame;
    }
    return own;
}

static bool is_suggested(const GArray *findings, const char *command)
{
    for (guint i = 0; i < MIN(findings->len, FINDINGS); i++)
        if (g_strcmp0(g_array_index(findings, struct finding, i).next, command) == 0)
            return true;
    return false;
}

static void suggest(struct report_facts *facts, const GArray *findings, const char *question,
                    char *command)
{
    if (command && !is_suggested(findings, command))
        facts_say(facts, question, "%s", command);
    g_free(command);
}

static void suggest_next_steps(const struct analysis *analysis, const GArray *findings,
                               const struct report_table *hotspots, const char *program)
{
    const struct frame *frame = frame_to_look_at(hotspots);
    g_autoptr(report_facts) facts = facts_new("next");
    if (program)
        suggest(facts, findings, "One program?",
                suggest_report(analysis, (const char *[]){"-process_select", program, NULL}));
    if (frame && (frame_is_own(frame) || !analysis->shows_only_own)) {
        suggest(facts, findings, frame->place.line ? "Which lines?" : "Which instructions?",
                suggest_listing(analysis, frame));
        suggest(facts, findings, "Who calls it?",
                suggest_report_on(analysis, frame->function, (const char *[]){"-csingle", NULL}));
    }
    if (quality_samples(&analysis_profile(analysis)->quality))
        suggest(facts, findings, "In a browser?",
                suggest_report(analysis, (const char *[]){"-view", NULL}));
    else
        facts_say(facts, "Next", "nothing was sampled: %s",
                  findings->len ? "the program hardly ran, so follow the finding above"
                                : "give the program more work, or try collect -p hi");
    if (facts->lines->len)
        analysis_print_facts(analysis, facts);
}

/* The finding says the same, and gives the command. */
static void drop_hint(struct report_facts *overview)
{
    guint index;
    if (!g_ptr_array_find_with_equal_func(overview->labels, "Hint", g_str_equal, &index))
        return;
    g_ptr_array_remove_index(overview->labels, index);
    g_ptr_array_remove_index(overview->lines, index);
}

static void print_top_functions(const struct analysis *analysis)
{
    const bool is_text = analysis_prints_text(analysis);
    g_autoptr(report_table) functions = function_table(analysis);
    if (is_text && !analysis->has_limit)
        drop_idle_rows(functions, &analysis->order);
    print_functions(analysis, functions, FUNCTIONS);
}

static void print_for_people(const struct analysis *analysis, struct report_facts *overview)
{
    const bool is_comparison = analysis->catalog->sides.count > 1,
               has_many = has_many_programs(analysis);
    if (!is_comparison)
        drop_hint(overview);
    analysis_print_facts(analysis, overview);
    if (has_many)
        print_programs(analysis, PROGRAMS);
    g_autoptr(GArray) findings = findings_of(analysis);
    if (findings->len)
        print_findings(analysis, findings, FINDINGS);
    FOR_FEATURES_WITH(print_before_functions, feature) {
        feature->print_before_functions(analysis);
    }
    g_autoptr(report_table) hotspots = hotspot_table(analysis, analysis_limit(analysis, HOTSPOTS));
    if (quality_samples(&analysis_profile(analysis)->quality))
        print_hotspots(analysis, hotspots);
    print_top_functions(analysis);
    FOR_FEATURES_WITH(print_after_functions, feature) {
        feature->print_after_functions(analysis);
    }
    g_autofree char *program = has_many ? costliest_program(analysis) : NULL;
    suggest_next_steps(analysis, findings, hotspots, program);
}

void report_default(const struct analysis *analysis)
{
    g_autoptr(report_facts) overview = overview_facts(analysis);
    if (analysis_prints_text(analysis)) {
        print_for_people(analysis, overview);
        return;
    }
    analysis_print_facts(analysis, overview);
    /* A reader of CSV finds a report by its place, and not by a key. */
    if (analysis->printer->format == &json_format) {
        g_autoptr(GArray) findings = findings_of(analysis);
        if (has_many_programs(analysis))
            print_programs(analysis, 0);
        print_findings(analysis, findings, 0);
        report_hotspots(analysis);
    }
    print_top_functions(analysis);
}

static json_t *place_json(const struct frame *frame, double percent)
{
    const struct source_place place = frame ? frame->place : (struct source_place){0};
    return json_pack("{so so so sf}", "function", text_json(frame ? frame->function->name : NULL),
                     "file", text_json(place.line ? place.file->path : NULL), "line",
                     place.line ? json_integer(place.line) : json_null(), "percent", percent);
}

static json_t *findings_json(const struct analysis *analysis)
{
    g_autoptr(GArray) findings = findings_of(analysis);
    json_t *list = json_array();
    for (guint i = 0; i < findings->len; i++) {
        const struct finding *finding = &g_array_index(findings, struct finding, i);
        g_autofree char *text = finding_text(finding);
        json_t *object = place_json(finding->frame, finding->percent);
        json_object_set_new(object, "kind", text_json(finding->kind));
        json_object_set_new(object, "text", text_json(text));
        json_object_set_new(object, "next", text_json(finding->next));
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *hotspots_json(const struct analysis *analysis, const struct report_table *table)
{
    const double total = order_value(&analysis->order, analysis_profile(analysis)->total.value);
    json_t *list = json_array(), *calls = NULL;
    for (guint i = 0; i < table->rows->len && total > 0; i++) {
        const struct row *row = &g_array_index(table->rows, struct row, i);
        const struct frame *frame = row->subject;
        const double percent =
            100 *
            order_value(&analysis->order,
                        row->values[row->kind == ROW_PLAIN ? EXCLUSIVE : ATTRIBUTED]) /
            total;
        if (row->kind == ROW_PLAIN) {
            json_t *spot = place_json(frame, percent);
            json_object_set_new(spot, "calls", calls = json_array());
            json_array_append_new(list, spot);
        } else if (json_array_size(calls) < CALLS_ON_PAGE) {
            json_array_append_new(calls, json_pack("{so sf}", "name",
                                                   text_json(frame->function->brief_name),
                                                   "percent", percent));
        }
    }
    return list;
}

static void add_hint(json_t *hints, const char *text)
{
    if (text)
        json_array_append_new(hints, json_pack("{so sn}", "text", text_json(text), "next"));
}

json_t *summary_for_page(const struct analysis *analysis)
{
    struct analysis by_amount = *analysis; /* a ratio has no shares */
    if (analysis->order.metric->kind == METRIC_RATIO)
        by_amount.order.metric = &g_array_index(analysis->metrics, struct metric, 0);
    by_amount.order.is_by_label = by_amount.order.is_reversed = false;
    g_autoptr(report_table) hotspots = hotspot_table(&by_amount, HOTSPOTS_ON_PAGE);
    g_autofree char *lines = advice_for_lines(hottest_own_frame(hotspots));
    json_t *hints = json_array();
    add_hint(hints, lines);
    return json_pack("{so so so}", "findings", findings_json(analysis), "hotspots",
                     hotspots_json(&by_amount, hotspots), "hints", hints);
}
