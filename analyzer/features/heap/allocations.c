#include "analyzer/features/heap/allocations.h"

#include "analyzer/features/heap/call_stack.h"
#include "analyzer/features/heap/replay.h"
#include "analyzer/reports/shares.h"
#include "common/format/heap_format.h"

struct stack_report {
    const char *key, *title;
    const char *metric;  /* that a stack must have some of */
    const char *columns; /* of text, unless the user chose some */
    size_t text_limit, callers_shown;
    const char *other_metric; /* that will do instead, or NULL */
};

static const struct stack_report allocs = {"allocs",
                                           "Stacks that allocated,",
                                           ALLOC_COUNT_NAME,
                                           "e.%" ALLOC_BYTES_NAME ":e." ALLOC_COUNT_NAME
                                           ":e." PEAK_BYTES_NAME ":e." LEAK_BYTES_NAME,
                                           20,
                                           6,
                                           NULL};
static const struct stack_report java_allocs = {"allocs",
                                                "Stacks that allocated Java objects,",
                                                JAVA_COUNT_NAME,
                                                "e.%" JAVA_BYTES_NAME ":e." JAVA_COUNT_NAME,
                                                20,
                                                6,
                                                NULL};
static const struct stack_report leaks = {"leaks",
                                          "Stacks whose memory was never freed,",
                                          LEAK_BYTES_NAME,
                                          "e.%" LEAK_BYTES_NAME ":e." ALLOC_BYTES_NAME,
                                          20,
                                          6,
                                          NULL};

/* The nodes that the view shows as the same lines. */
struct stack {
    uint32_t node; /* any of them */
    uint64_t values[];
};

struct gathering {
    const struct tree *tree;
    const struct view *view;
    bool has_lines; /* which differ between the builds of a comparison */
    bool shows_only_own;
    bool names_types; /* which are the leaves of Java objects' stacks */
    GPtrArray *frames;
};

static void take_stack(const struct gathering *gathering, uint32_t node)
{
    call_stack_of(gathering->tree, gathering->view, node, gathering->frames);
    if (gathering->shows_only_own)
        call_stack_keep_own(gathering->frames);
}

static struct source_place place_of(const struct gathering *gathering, const struct frame *frame)
{
    return gathering->has_lines ? frame->place : (struct source_place){0};
}

/* "main (a.c:3);f (a.c:9);malloc". The allocator's own first line says nothing. */
static char *stack_text(const struct gathering *gathering)
{
    GString *text = g_string_new(NULL);
    for (guint i = gathering->frames->len; i--;) {
        const struct frame *frame = gathering->frames->pdata[i];
        const struct source_place place = place_of(gathering, frame);
        append_folded_frame(text, frame->function);
        const size_t start = text->len;
        if (place.line && i)
            g_string_append_printf(text, " (%s:%u)", place.file->name, place.line);
        g_strdelimit(text->str + start, ";", ':');
    }
    return g_string_free(text, false);
}

static void add_row(const struct gathering *gathering, struct report_table *table, const char *text,
                    const struct stack *stack)
{
    const GPtrArray *frames = gathering->frames;
    const struct frame *site = frames->pdata[call_stack_site(frames)], *leaf = frames->pdata[0];
    const struct source_place place = place_of(gathering, site);
    table_add(table, (struct row){.label = text,
                                  .values = {stack->values, stack->values},
                                  .subject = stack,
                                  .cells = (struct cell[]){text_cell(site->function->name),
                                                           object_cell(site->function->object),
                                                           file_cell(place), line_cell(place),
                                                           text_cell(leaf->function->name),
                                                           text_cell(text)}});
}

/* `column` may be COLUMN_SAMPLES, for a metric that was not recorded. */
static bool has_some(const struct catalog *catalog, const uint64_t *values, uint32_t column)
{
    return column != COLUMN_SAMPLES && sides_sum(&catalog->sides, values, column);
}

static void gather(const struct catalog *catalog, const struct gathering *gathering,
                   struct report_table *table)
{
    const uint32_t count = catalog_column(catalog, ALLOC_COUNT_NAME);
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t node = 0; node < gathering->tree->count; node++) {
        const uint64_t *weights = tree_weights(gathering->tree, node);
        if (!has_some(catalog, weights, count) &&
            !has_some(catalog, weights, catalog->column_of[MEANS_JAVA_OBJECTS]))
            continue;
        take_stack(gathering, node);
        g_autofree char *text = stack_text(gathering);
        struct stack *stack = g_hash_table_lookup(known, text);
        if (!stack) {
            stack = table_keep(table, g_malloc0(sizeof *stack + catalog->width * sizeof *weights));
            stack->node = node;
            add_row(gathering, table, text, stack);
            g_hash_table_insert(known, table_keep(table, g_steal_pointer(&text)), stack);
        }
        add_values(stack->values, weights, catalog->width);
    }
}

static void keep_rows_with(const struct catalog *catalog, struct report_table *table,
                           const struct stack_report *report)
{
    const uint32_t column = catalog_column(catalog, report->metric),
                   other = report->other_metric ? catalog_column(catalog, report->other_metric)
                                                : column;
    struct row *rows = (struct row *)table->rows->data;
    guint kept = 1;
    for (guint i = 1; i < table->rows->len; i++)
        if (has_some(catalog, rows[i].values[EXCLUSIVE], column) ||
            has_some(catalog, rows[i].values[EXCLUSIVE], other))
            rows[kept++] = rows[i];
    g_array_set_size(table->rows, kept);
}

/* Adds the row, named by its site, and under it a line for each caller up to main. */
static void add_in_text(const struct gathering *gathering, struct report_table *table,
                        struct row row, size_t callers_shown)
{
    GPtrArray *frames = gathering->frames;
    take_stack(gathering, ((const struct stack *)row.subject)->node);
    const guint site = call_stack_site(frames);
    for (guint i = site; i < frames->len; i++) {
        const struct frame *frame = frames->pdata[i];
        g_autofree char *line =
            frame_description(frame->function->label, place_of(gathering, frame));
        const bool is_outermost =
            i + 1 == frames->len || strcmp(frame->function->name, "main") == 0;
        const bool is_cut = i - site == callers_shown && !is_outermost;
        if (i == site) {
            const struct frame *callee = frames->pdata[site ? site - 1 : 0];
            row.label = table_format(table, site ? "%s: %s" : "%s", line, callee->function->label);
            const struct frame *leaf = frames->pdata[0];
            if (gathering->names_types && site > 1)
                row.label = table_format(table, "%s, %s", row.label, leaf->function->label);
            g_array_append_val(table->rows, row);
        } else {
            table_add_remark(table,
                             table_format(table, "  from %s%s", line, is_cut ? ", ..." : ""));
        }
        if (is_outermost || is_cut)
            return;
    }
}

/* The rows past the limit stay, to be counted and to take part in a comparison. */
static void lay_out_text(const struct gathering *gathering, struct report_table *table,
                         size_t callers_shown)
{
    g_autoptr(GArray) stacks = g_steal_pointer(&table->rows);
    const struct row *rows = (const struct row *)stacks->data;
    const guint shown = up_to_limit(stacks->len, table->limit);
    table->rows = g_array_new(false, false, sizeof(struct row));
    g_array_append_vals(table->rows, rows, 1);
    for (guint i = 1; i < shown; i++)
        add_in_text(gathering, table, rows[i], table->limit ? callers_shown : SIZE_MAX);
    table->limit = table->rows->len;
    g_array_append_vals(table->rows, rows + shown, stacks->len - shown);
}

static void print_stacks(const struct analysis *analysis, const struct stack_report *report)
{
    static const char *const fields[] = {"name",      "object", "file", "line",
                                         "allocator", "stack",  NULL};
    const struct catalog *catalog = analysis->catalog;
    const struct profile *profile = analysis_profile(analysis);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    const struct gathering gathering = {profile->tree,
                                        analysis_whole_view(analysis, true),
                                        catalog->sides.count == 1,
                                        analysis->shows_only_own,
                                        strcmp(report->metric, JAVA_COUNT_NAME) == 0,
                                        frames};
    const struct order *order = &analysis->order;
    g_autoptr(report_table) table = shares_new(analysis, report->key, report->title, fields);
    gather(catalog, &gathering, table);
    keep_rows_with(catalog, table, report);
    table_sort(table, 1, order);
    table->limit = analysis_limit(analysis, report->text_limit + 1);
    if (analysis_prints_text(analysis))
        lay_out_text(&gathering, table, report->callers_shown);
    analysis_print_table(analysis, table);
}

bool is_of_java_heap(const struct metric *metric)
{
    return metric->meaning == MEANS_JAVA_BYTES || metric->meaning == MEANS_JAVA_OBJECTS;
}

static bool has_java_objects(const struct analysis *analysis)
{
    return has_some(analysis->catalog, analysis_profile(analysis)->total.value,
                    analysis->catalog->column_of[MEANS_JAVA_OBJECTS]);
}

/* With the report's own columns and order, unless the user has chosen ones that apply here. */
static bool print_report(const struct analysis *analysis, const struct stack_report *report,
                         GError **error)
{
    g_autoptr(GArray) columns = metric_list_parse(analysis->metrics, report->columns, NULL);
    if (!columns || !catalog_column(analysis->catalog, ALLOC_COUNT_NAME))
        return fail(error, FAILURE_USAGE,
                    "-%s needs the heap, which was not recorded; run collect with -H on, or -H 1 "
                    "for every allocation",
                    report->key);
    struct analysis own = *analysis;
    const struct metric *first = g_array_index(columns, struct metric_choice, 0).metric;
    if (own.order.metric->feature != &heap_feature ||
        (!report->other_metric && is_of_java_heap(own.order.metric) != is_of_java_heap(first)) ||
        own.order.metric == (struct metric *)own.metrics->data)
        own.order.metric = first;
    if (own.catalog->sides.count > 1) /* each takes a column for each side */
        g_array_set_size(columns, 1);
    g_array_append_val(columns,
                       ((struct metric_choice){own.order.metric, NULL, EXCLUSIVE, true, false}));
    own.choices = own.choices ? own.choices : columns;
    print_stacks(&own, report);
    return true;
}

/* People get a table for each heap. Programs get the one that they always did, with both. */
bool report_allocs(const struct analysis *analysis, GError **error)
{
    struct stack_report native = allocs;
    if (!analysis_prints_text(analysis))
        native.other_metric = JAVA_COUNT_NAME;
    else if (has_java_objects(analysis))
        print_report(analysis, &java_allocs, NULL);
    return print_report(analysis, &native, error);
}

bool report_leaks(const struct analysis *analysis, GError **error)
{
    return print_report(analysis, &leaks, error);
}

void print_top_allocations(const struct analysis *analysis)
{
    const struct stack_report *const reports[] = {&java_allocs, &allocs};
    for (size_t i = !has_java_objects(analysis); i < G_N_ELEMENTS(reports); i++) {
        struct stack_report top = *reports[i];
        top.text_limit = 4;
        top.callers_shown = 1;
        print_report(analysis, &top, NULL);
    }
}

void describe_heap(const struct analysis *analysis, struct report_facts *facts)
{
    const struct metric *metric = metric_named(analysis->metrics, ALLOC_BYTES_NAME);
    if (!metric)
        return;
    facts->tells_of_estimates = true;
    facts_set(facts, "heap_is_exact", json_boolean(metric->is_exact));
    facts_say(facts, "Heap", "%s; -allocs and -leaks show the stacks",
              metric->is_exact ? "every allocation was recorded"
                               : "estimated from samples (collect -H 1 is exact)");
    const struct metric *java = metric_named(analysis->metrics, JAVA_BYTES_NAME);
    if (java && has_java_objects(analysis))
        facts_say(facts, "Java heap", "%s; -allocs shows the stacks",
                  java->is_exact ? "every object was recorded" : "estimated from samples");
}
