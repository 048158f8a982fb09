#include "analyzer/reports/hotspots.h"

#include "analyzer/analysis/repeats.h"
#include "analyzer/load/source_objects.h"
#include "analyzer/reports/reports.h"
#include "analyzer/view/origins.h"
#include "analyzer/view/source_language.h"

#define NOTABLE_CALL 0.2  /* of its line's cost, for text to name it */
#define NOTABLE_REST 0.05 /* of the total, for a limit to spare a row that is not the user's */
#define WHOLE_CALL 0.9    /* ... and to leave out its share */

enum { TEXT_LIMIT = 20, MOST_CALLS_NAMED = 2 };

static const char *const fields[] = {"function", "object", "file", "line", "path", NULL};

static struct report_table *new_table(char *title)
{
    return table_new("hotspots", title, fields, EXCLUSIVE_ONLY);
}

static void add_row(struct report_table *table, const char *name, const struct frame *frame,
                    struct source_place place, struct row row)
{
    row.subject = frame;
    row.cells = (struct cell[]){text_cell(name), object_cell(frame->function->object),
                                file_cell(place), line_cell(place), path_cell(place)};
    table_add(table, row);
}

static void add_calls(struct report_table *table, const struct spot *spot, size_t width,
                      const struct order *order)
{
    const size_t first = table->rows->len;
    g_autoptr(GHashTable) sums = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < spot->bills->len; i++) {
        const struct bill *bill = spot->bills->pdata[i];
        if (!bill->call)
            continue;
        const struct function *function = bill->call->function;
        uint64_t *sum = g_hash_table_lookup(sums, function);
        if (!sum) {
            g_hash_table_insert(sums, (void *)function,
                                sum = table_keep(table, g_new0(uint64_t, width)));
            add_row(table, function->name, bill->call, (struct source_place){0},
                    (struct row){
                        .kind = ROW_CALLEE, .label = function->label, .values[ATTRIBUTED] = sum});
        }
        add_values(sum, bill->values, width);
    }
    table_sort(table, first, order);
}

/* Names the main calls of the spot in that row, which end the table. The instances of a template
 * count as one. */
static void name_calls(struct report_table *table, guint index, const struct order *order)
{
    struct row *spot = &g_array_index(table->rows, struct row, index),
               *end = (struct row *)table->rows->data + table->rows->len;
    const double whole = order_value(order, spot->values[EXCLUSIVE]);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (struct row *call = spot + 1; call < end && g_hash_table_size(seen) < MOST_CALLS_NAMED;
         call++) {
        const char *name = ((const struct frame *)call->subject)->function->brief_name;
        double share = 0;
        for (const struct row *same = call; same < end; same++)
            if (strcmp(((const struct frame *)same->subject)->function->brief_name, name) == 0)
                share += order_value(order, same->values[ATTRIBUTED]) / whole;
        if (!(share >= NOTABLE_CALL))
            return;
        if (!g_hash_table_add(seen, (char *)name))
            continue;
        spot->label = share >= WHOLE_CALL
                          ? table_format(table, "%s, in %s", spot->label, name)
                          : table_format(table, "%s, %.0f%% in %s", spot->label, 100 * share, name);
    }
}

static void measure_run(const struct profile *run, struct keyed_rows *rows, const void *view)
{
    struct bills *bills = bills_measure(run, view);
    for (guint i = 0; i < bills->all->len; i++) {
        const struct bill *bill = bills->all->pdata[i];
        keyed_rows_add(rows, row_key(NULL, spot_key(bill->own)), EXCLUSIVE, bill->values);
    }
    bills_free(bills);
}

/* The subject of each row is its struct spot. */
static struct report_table *rank(const struct analysis *analysis, const GPtrArray *spots,
                                 const struct order *order, struct report_table *keeper)
{
    struct report_table *ranking = new_table(NULL);
    for (guint i = 0; i < spots->len; i++) {
        const struct spot *spot = spots->pdata[i];
        const uint64_t *values =
            table_keep(keeper, g_memdup2(spot->values, analysis->catalog->width * sizeof *values));
        table_add(ranking, (struct row){.label = table_keep(keeper, spot_description(spot->frame)),
                                        .values[EXCLUSIVE] = values,
                                        .subject = row_key(NULL, spot_key(spot->frame))});
    }
    repeats_measure_rows(analysis, ranking, measure_run, analysis_whole_view(analysis, true));
    for (guint i = 0; i < spots->len; i++) {
        struct row *row = &g_array_index(ranking->rows, struct row, i);
        row->subject = spots->pdata[i];
        if (row->run_variances)
            row->run_variances =
                table_keep(keeper, g_memdup2(row->run_variances, FLAVOURS * sizeof(double)));
    }
    table_sort(ranking, 0, order);
    return ranking;
}

static bool is_own_row(const struct row *row)
{
    return frame_is_own(((const struct spot *)row->subject)->frame);
}

static int own_first(const void *a, const void *b)
{
    return is_own_row(b) - is_own_row(a);
}

/* What is not the user's follows their lines, and takes the place of the last if it is large. */
static void limit_ranking(struct report_table *ranking, size_t limit, const struct order *order,
                          double total)
{
    g_array_sort(ranking->rows, own_first); /* a stable sort */
    struct row *rows = (struct row *)ranking->rows->data;
    size_t own = 0, large = 0;
    while (own < ranking->rows->len && is_own_row(&rows[own]))
        own++;
    while (large + 1 < limit && own + large < ranking->rows->len &&
           order_value(order, rows[own + large].values[EXCLUSIVE]) >= NOTABLE_REST * total)
        large++;
    if (large && own + large > limit)
        memmove(rows + limit - large, rows + own, large * sizeof *rows);
    ranking->limit = limit;
    table_apply_limit(ranking);
}

struct report_table *hotspot_table(const struct analysis *analysis, size_t limit)
{
    const size_t width = analysis->catalog->width;
    struct order order = analysis->order;
    order.flavour = EXCLUSIVE;
    const struct order by_cost = {
        .metric = order.metric, .flavour = ATTRIBUTED, .sides = order.sides};
    struct report_table *table = new_table(
        g_strconcat("Hot spots in your own code, with the library calls that they make, sorted by ",
                    order.comparison >= COMPARE_DELTA ? "the change in " : "",
                    order.is_by_label ? "name" : order.metric->name, NULL));
    table->layout = LAYOUT_SPOTS;
    table->is_by_line = true;
    g_autoptr(GPtrArray) spots =
        spots_of(analysis_bills(analysis)->all, width, order.metric->columns);
    g_autoptr(report_table) ranking = rank(analysis, spots, &order, table);
    limit_ranking(ranking, limit, &order,
                  order_value(&order, analysis_profile(analysis)->total.value));
    table->hidden_rows = ranking->hidden_rows;
    for (guint i = 0; i < ranking->rows->len; i++) {
        const struct row row = g_array_index(ranking->rows, struct row, i);
        const struct spot *spot = row.subject;
        const struct function *function = spot->frame->function;
        const guint index = table->rows->len;
        add_row(table, spot->has_several_functions ? function->brief_name : function->name,
                spot->frame, spot->frame->place, row);
        add_calls(table, spot, width, &by_cost);
        if (order.metric->kind != METRIC_RATIO)
            name_calls(table, index, &by_cost);
    }
    return table;
}

const struct frame *hottest_own_frame(const struct report_table *hotspots)
{
    for (guint i = 0; i < hotspots->rows->len; i++) {
        const struct row *row = &g_array_index(hotspots->rows, struct row, i);
        if (row->kind == ROW_PLAIN && frame_is_own(row->subject))
            return row->subject;
    }
    return NULL;
}

char *advice_for_lines(const struct frame *frame)
{
    if (!frame || frame->place.line || frame->function->declared.file)
        return NULL;
    struct load_object *object = frame->function->object;
    const enum source_language language = language_of_frame(frame);
    if (language == WRITTEN_IN_JAVA)
        return g_strdup("for lines, compile with javac -g");
    if (!load_object_file(object) || (language != WRITTEN_IN_RUST && frame->place.file))
        return NULL;
    if (object_is_installed(object) && elf_file_worth(object->file) < ELF_WITH_SYMBOLS)
        return NULL; /* the function list names the package */
    if (language == WRITTEN_IN_RUST)
        return g_strdup(
            "for lines, set debug = true under [profile.release] in Cargo.toml, or give rustc -g");
    return g_strdup_printf(
        object_is_installed(object)
            ? "for lines, install the debug package of %s, or set DEBUGINFOD_URLS"
            : "for lines, build %s with -g as well, which does not slow it",
        object->name);
}

/* A runtime's threads for collecting and compiling are nobody's own, whatever -own says. */
static bool is_mostly_other_code(const struct analysis *analysis,
                                 const struct report_table *hotspots)
{
    const double total = order_value(&analysis->order, analysis_profile(analysis)->total.value);
    double other = 0;
    bool is_other = false;
    for (guint i = 0; i < hotspots->rows->len; i++) {
        const struct row *row = &g_array_index(hotspots->rows, struct row, i);
        const struct function *function = ((const struct frame *)row->subject)->function;
        if (row->kind == ROW_PLAIN && (is_other = function->number == SITE_OTHER_CODE))
            other = order_value(&analysis->order, row->values[EXCLUSIVE]);
        else if (is_other && (strcmp(function->name, COLLECTION_NAME) == 0 ||
                              strcmp(function->name, COMPILATION_NAME) == 0))
            other -= order_value(&analysis->order, row->values[ATTRIBUTED]);
    }
    return 2 * other > total;
}

void print_hotspots(const struct analysis *analysis, struct report_table *hotspots)
{
    g_autoptr(report_facts) facts = facts_new("advice");
    g_autofree char *advice = advice_for_lines(hottest_own_frame(hotspots));
    if (is_mostly_other_code(analysis, hotspots) && analysis->order.metric->kind != METRIC_RATIO)
        facts_say(facts, "Not yours?",
                  "most stacks seem to have none of your code; -own says which paths or libraries "
                  "are yours");
    else if (advice)
        facts_say(facts, "No lines", "%s", advice);
    analysis_print_table(analysis, hotspots);
    if (facts->lines->len && analysis_prints_text(analysis))
        analysis_print_facts(analysis, facts);
}

void report_hotspots(const struct analysis *analysis)
{
    g_autoptr(report_table) table = hotspot_table(analysis, analysis_limit(analysis, TEXT_LIMIT));
    print_hotspots(analysis, table);
}
