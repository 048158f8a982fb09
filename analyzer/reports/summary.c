#include "analyzer/reports/summary.h"

#include "analyzer/analysis/suggestions.h"
#include "analyzer/load/kernel_frames.h"
#include "analyzer/reports/findings.h"
#include "analyzer/reports/hotspots.h"
#include "analyzer/reports/programs.h"
#include "analyzer/reports/reports.h"
#include "common/host/text.h"

/* Rows of text, for about 40 lines in all. The last three count their totals. */
enum { FINDINGS = 2, HOTSPOTS = 5, PROGRAMS = 5, FUNCTIONS = 9, FUNCTIONS_OF_MANY = 5 };
enum { HOTSPOTS_ON_PAGE = 10, CALLS_ON_PAGE = 3 };
enum { USER_TO_NOTABLE_SYSTEM = 4 }; /* a fifth of the CPU time */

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

/* The user's hottest line. Without a source that says little, so then a frame of the hottest
 * function. */
static const struct frame *frame_to_look_at(const struct analysis *analysis,
                                            const struct report_table *hotspots)
{
    const struct frame *own = hottest_own_frame(hotspots);
    const struct order *order = &analysis->order;
    if (!quality_samples(&analysis_profile(analysis)->quality))
        return NULL;
    if (own && (analysis->shows_only_own || own->function->declared.file || own->place.line))
        return own;
    const struct view *view = analysis_whole_view(analysis, true);
    const GPtrArray *bills = analysis_bills(analysis)->all;
    g_autofree double *sums = g_new0(double, view->functions->len);
    const struct frame *best = NULL;
    for (guint i = 0; i < bills->len; i++) {
        const struct bill *bill = bills->pdata[i];
        if (bill->leaf)
            sums[bill->leaf->function->number] += order_value(order, bill->values);
    }
    for (guint i = 0; i < bills->len && !analysis->shows_only_own; i++) {
        const struct frame *leaf = ((const struct bill *)bills->pdata[i])->leaf;
        if (!leaf || !leaf->function->object ||
            (leaf->site->role == ROLE_CALLER && leaf->site->object))
            continue;
        const double lead =
            sums[leaf->function->number] - (best ? sums[best->function->number] : 0);
        best = lead > 0 || (best && !(lead < 0) && leaf < best) ? leaf : best;
    }
    return best ? best : own;
}

static bool is_main(const struct function *function)
{
    const char *name = function->brief_name;
    return strcmp(name, "main") == 0 || g_str_has_suffix(name, ".main") ||
           g_str_has_suffix(name, "::main");
}

static void suggest(struct report_facts *facts, GPtrArray *suggested, const char *question,
                    char *command)
{
    if (command && !g_ptr_array_find_with_equal_func(suggested, command, g_str_equal, NULL))
        facts_say(facts, question, "%s", command);
    g_free(command);
}

static bool hides_much_of_kernel(const struct analysis *analysis)
{
    const uint32_t *column_of = analysis->catalog->column_of, system = column_of[MEANS_SYSTEM_TIME];
    const uint64_t *total = analysis_profile(analysis)->total.value;
    return system && !analysis->shows_kernel && !analysis->shows_only_own &&
           total[system] * USER_TO_NOTABLE_SYSTEM > total[column_of[MEANS_USER_TIME]] &&
           catalog_has_kernel_stacks(analysis->catalog);
}

/* `suggested` has the findings' commands. */
static void suggest_next_steps(const struct analysis *analysis, GPtrArray *suggested,
                               const struct report_table *hotspots, const char *program)
{
    const struct frame *frame = frame_to_look_at(analysis, hotspots);
    g_autoptr(report_facts) facts = facts_new("next");
    if (program)
        suggest(facts, suggested, "One program?",
                suggest_report(analysis, (const char *[]){"-process_select", program, NULL}));
    if (frame) {
        g_autofree char *callers = suggest_report_on(analysis, frame->function,
                                                     (const char *[]){"-csingle", NULL}),
                        *listing = suggest_listing(analysis, frame);
        if (g_strcmp0(listing, callers) != 0)
            suggest(facts, suggested,
                    has_source_to_show(frame) ? "Which lines?" : "Which instructions?",
                    g_steal_pointer(&listing));
        if (!is_main(frame->function))
            suggest(facts, suggested, "Who calls it?", g_steal_pointer(&callers));
    }
    if (hides_much_of_kernel(analysis))
        suggest(facts, suggested, "In the kernel?",
                suggest_report(analysis, (const char *[]){"-kernel", "on", "-functions", NULL}));
    if (quality_samples(&analysis_profile(analysis)->quality) ||
        g_hash_table_size(analysis_profile(analysis)->waiters))
        suggest(facts, suggested, "In a browser?",
                suggest_report(analysis, (const char *[]){"-view", NULL}));
    else
        facts_say(facts, "Next", "nothing was sampled: %s",
                  suggested->len ? "the program hardly ran, so follow the finding above"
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

/* Returns the command that each has suggested, or "". */
static GPtrArray *print_top_findings(const struct analysis *analysis)
{
    g_autoptr(GArray) findings = findings_of(analysis);
    GPtrArray *suggested = g_ptr_array_new_with_free_func(g_free);
    if (findings->len)
        print_findings(analysis, findings, FINDINGS);
    for (guint i = 0; i < up_to_limit(findings->len, analysis_limit(analysis, FINDINGS)); i++) {
        const char *next = g_array_index(findings, struct finding, i).next;
        g_ptr_array_add(suggested, g_strdup(next ? next : ""));
    }
    return suggested;
}

static void print_top_functions(const struct analysis *analysis, size_t text_limit)
{
    const bool is_text = analysis_prints_text(analysis);
    g_autoptr(report_table) functions = function_table(analysis);
    if (is_text && !analysis->has_limit)
        drop_idle_rows(functions, &analysis->order);
    print_functions(analysis, functions, text_limit);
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
    g_autoptr(GPtrArray) suggested = print_top_findings(analysis);
    FOR_FEATURES_WITH(print_before_functions, feature) {
        feature->print_before_functions(analysis);
    }
    g_autoptr(report_table) hotspots = hotspot_table(analysis, analysis_limit(analysis, HOTSPOTS));
    if (quality_samples(&analysis_profile(analysis)->quality))
        print_hotspots(analysis, hotspots);
    print_top_functions(analysis, has_many ? FUNCTIONS_OF_MANY : FUNCTIONS);
    FOR_FEATURES_WITH(print_after_functions, feature) {
        feature->print_after_functions(analysis);
    }
    g_autofree char *program =
        has_many ? program_to_select(analysis, hottest_own_frame(hotspots)) : NULL;
    suggest_next_steps(analysis, suggested, hotspots, program);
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
    print_top_functions(analysis, 0);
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
        g_autofree char *sentence = finding_text(finding),
                        *caller = finding->caller ? spot_description(finding->caller) : NULL,
                        *text = g_strconcat(sentence, caller ? ". It is called from " : NULL,
                                            caller, NULL);
        json_t *object = place_json(finding->frame, finding->percent);
        json_object_set_new(object, "kind", text_json(finding->kind));
        json_object_set_new(object, "text", text_json(text));
        json_object_set_new(object, "next", text_json(finding->next));
        json_array_append_new(list, object);
    }
    return list;
}

/* Overloads and the instances of a template count as one. */
static void add_call(json_t *calls, const char *name, double percent)
{
    g_autoptr(json_t) text = text_json(name);
    for (size_t i = 0; i < json_array_size(calls); i++) {
        json_t *call = json_array_get(calls, i), *sum = json_object_get(call, "percent");
        if (json_equal(json_object_get(call, "name"), text)) {
            json_real_set(sum, json_real_value(sum) + percent);
            return;
        }
    }
    if (json_array_size(calls) < CALLS_ON_PAGE)
        json_array_append_new(calls, json_pack("{sO sf}", "name", text, "percent", percent));
}

static json_t *hotspots_json(const struct analysis *analysis, const struct report_table *table)
{
    const struct order *order = &analysis->order;
    const size_t side = order->sides->count - 1;
    const double total = order_side_value(order, analysis_profile(analysis)->total.value, side);
    json_t *list = json_array(), *calls = NULL;
    for (guint i = 0; i < table->rows->len && total > 0; i++) {
        const struct row *row = &g_array_index(table->rows, struct row, i);
        const struct frame *frame = row->subject;
        const uint64_t *values = row->values[row->kind == ROW_PLAIN ? EXCLUSIVE : ATTRIBUTED];
        const double percent = 100 * order_side_value(order, values, side) / total;
        if (row->kind == ROW_PLAIN) {
            json_t *spot = place_json(frame, percent);
            json_object_set_new(spot, "calls", calls = json_array());
            json_array_append_new(list, spot);
        } else {
            add_call(calls, frame->function->brief_name, percent);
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
