/* Each function between its callers and its callees. */
#include "analyzer/analysis/repeats.h"
#include "analyzer/reports/reports.h"

enum { TEXT_LIMIT = 20 };

static const char *const fields[] = {"name", "object", NULL};

struct neighbour {
    const struct function *function;
    const uint64_t *attributed;
};

/* By function number; NULL where there are none. */
struct neighbours {
    GArray **callers, **callees;
};

static void add_neighbour(GArray **list, const struct function *function,
                          const uint64_t *attributed)
{
    if (!*list)
        *list = g_array_new(false, false, sizeof(struct neighbour));
    g_array_append_val(*list, ((struct neighbour){function, attributed}));
}

static void find_neighbours(const struct tree *calls, const struct view *view,
                            struct neighbours *neighbours)
{
    for (struct call call = {0}; next_call(calls, &call);) {
        add_neighbour(&neighbours->callers[call.callee], view->functions->pdata[call.caller],
                      call.to_caller);
        add_neighbour(&neighbours->callees[call.caller], view->functions->pdata[call.callee],
                      call.to_callee);
    }
}

static int by_number(const void *a, const void *b)
{
    const uint32_t x = ((const struct neighbour *)a)->function->number,
                   y = ((const struct neighbour *)b)->function->number;
    return (x > y) - (x < y);
}

static void add_function(struct report_table *table, const struct function *function,
                         struct row row)
{
    row.label = function->label;
    row.cells = (struct cell[]){text_cell(function->name), object_cell(function->object)};
    table_add(table, row);
}

static const void *call_key(uint64_t subject, enum row_kind kind, uint32_t neighbour)
{
    return row_key(row_key(row_key(NULL, subject), kind), neighbour);
}

static void measure_run(const struct profile *run, struct keyed_rows *rows, const void *context)
{
    const struct view *view = context;
    const size_t width = run->catalog->width;
    g_autofree uint64_t *values = measure_groups(run, view, NULL, view->functions->len);
    for (size_t i = 0; i < view->functions->len; i++)
        for (enum flavour flavour = EXCLUSIVE; flavour <= INCLUSIVE; flavour++)
            keyed_rows_add(rows, row_key(NULL, i), flavour, measured(values, width, i, flavour));
    struct tree *calls = measure_calls(run, view);
    for (struct call call = {0}; next_call(calls, &call);) {
        keyed_rows_add(rows, call_key(call.callee, ROW_CALLER, call.caller), ATTRIBUTED,
                       call.to_caller);
        keyed_rows_add(rows, call_key(call.caller, ROW_CALLEE, call.callee), ATTRIBUTED,
                       call.to_callee);
    }
    tree_free(calls);
}

static void add_neighbours(struct report_table *table, uint64_t subject, GArray *list,
                           enum row_kind kind, const struct order *order)
{
    const size_t first = table->rows->len;
    if (list)
        g_array_sort(list, by_number);
    for (guint i = 0; list && i < list->len; i++) {
        const struct neighbour *neighbour = &g_array_index(list, struct neighbour, i);
        add_function(table, neighbour->function,
                     (struct row){.kind = kind,
                                  .values[ATTRIBUTED] = neighbour->attributed,
                                  .subject = call_key(subject, kind, neighbour->function->number)});
    }
    table_sort(table, first, order);
}

/* The functions to show, in order. */
static struct report_table *list_subjects(const struct analysis *analysis, const struct view *view,
                                          const GPtrArray *functions,
                                          const struct neighbours *neighbours)
{
    const size_t width = analysis->catalog->width;
    struct report_table *subjects = table_new(NULL, NULL, fields, BOTH_FLAVOURS);
    const uint64_t *values = table_keep(
        subjects, measure_groups(analysis_profile(analysis), view, NULL, view->functions->len));
    for (guint i = 0; i < functions->len; i++) {
        const struct function *function = functions->pdata[i];
        if (function->number == SITE_TOTAL || neighbours->callers[function->number])
            table_add(subjects, function_row(function, values, NULL, width, function->number));
    }
    table_sort(subjects, functions == view->functions ? 1 : 0, &analysis->order);
    subjects->limit = analysis_limit(analysis, TEXT_LIMIT);
    table_apply_limit(subjects);
    return subjects;
}

static void print_calls(const struct analysis *analysis, const char *key,
                        const GPtrArray *functions)
{
    const struct view *view = analysis_view(analysis, false);
    struct tree *calls = measure_calls(analysis_profile(analysis), view);
    g_autofree GArray **lists = g_new0(GArray *, 2 * (size_t)view->functions->len);
    struct neighbours neighbours = {lists, lists + view->functions->len};
    find_neighbours(calls, view, &neighbours);

    g_autoptr(report_table) subjects = list_subjects(analysis, view, functions, &neighbours);
    g_autoptr(report_table) table = table_new(
        key, g_strdup("Callers above each *function, and callees below"), fields, BOTH_FLAVOURS);
    table->layout = LAYOUT_CALLS;
    table->hidden_rows = subjects->hidden_rows;
    for (guint i = 0; i < subjects->rows->len; i++) {
        struct row row = g_array_index(subjects->rows, struct row, i);
        const struct function *function = row.subject;
        const uint32_t number = function->number;
        row.subject = row_key(NULL, number);
        if (i)
            table_add_remark(table, "");
        add_neighbours(table, number, neighbours.callers[number], ROW_CALLER, &analysis->order);
        add_function(table, function, row);
        add_neighbours(table, number, neighbours.callees[number], ROW_CALLEE, &analysis->order);
    }
    repeats_measure_rows(analysis, table, measure_run, view);
    analysis_print_table(analysis, table);
    for (size_t i = 0; i < 2 * (size_t)view->functions->len; i++)
        g_clear_pointer(&lists[i], g_array_unref);
    tree_free(calls);
}

static void add_call(struct report_table *table, uint32_t subject, enum row_kind kind,
                     uint32_t neighbour, const uint64_t *attributed, size_t width)
{
    table_add(table,
              (struct row){.kind = kind,
                           .values[ATTRIBUTED] =
                               table_keep(table, g_memdup2(attributed, width * sizeof *attributed)),
                           .cells = (struct cell[]){number_cell(subject), number_cell(neighbour)},
                           .subject = call_key(subject, kind, neighbour)});
}

struct report_table *call_table(const struct analysis *analysis)
{
    static const char *const numbers[] = {"function", "neighbour", NULL};
    const struct view *view = analysis_view(analysis, false);
    const size_t width = analysis->catalog->width;
    struct tree *calls = measure_calls(analysis_profile(analysis), view);
    struct report_table *table = table_new(NULL, NULL, numbers, BOTH_FLAVOURS);
    for (struct call call = {0}; next_call(calls, &call);) {
        add_call(table, call.callee, ROW_CALLER, call.caller, call.to_caller, width);
        add_call(table, call.caller, ROW_CALLEE, call.callee, call.to_callee, width);
    }
    tree_free(calls);
    repeats_measure_rows(analysis, table, measure_run, view);
    return table;
}

void report_callers_callees(const struct analysis *analysis)
{
    print_calls(analysis, "callers-callees", analysis_view(analysis, false)->functions);
}

bool report_csingle(const struct analysis *analysis, const char *argument, GError **error)
{
    g_autoptr(GPtrArray) functions =
        find_functions(analysis_view(analysis, false), argument, error);
    if (functions)
        print_calls(analysis, "csingle", functions);
    return functions;
}
