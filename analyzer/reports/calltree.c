/* The call tree by function: drawn from either end, as its heaviest path, or as one line for each
 * stack. */
#include "analyzer/analysis/repeats.h"
#include "analyzer/metrics/paths.h"
#include "analyzer/reports/reports.h"

/* Unless the user sets a limit, text folds away branches below this share of the total. */
#define SMALLEST_SHARE 0.005

enum { DEEPEST_INDENT = 40 }; /* levels; below that, a number stands for them */

struct step {
    struct path *path;
    uint32_t depth;
    bool is_last, has_namesake; /* among its parent's children */
    const void *key;
};

struct traversal {
    const struct order *order;
    size_t width;
    struct paths *paths;
    struct step here;
    GArray *pending; /* struct step; the next is last */
    double least;    /* branches that weigh less are skipped */
    bool takes_only_first;
    size_t skipped;
};

/* The first to be shown sorts last. */
static int compare_paths(const void *a, const void *b, void *argument)
{
    const struct traversal *traversal = argument;
    const struct order *order = traversal->order;
    const struct path *x = *(const struct path *const *)a, *y = *(const struct path *const *)b;
    const double p = order_value(order, x->values + traversal->width);
    const double q = order_value(order, y->values + traversal->width);
    int result = order->is_by_label ? 0 : (p > q) - (p < q);
    result = result ? result : strcmp(y->function->name, x->function->name);
    result = result ? result : y->function->number > x->function->number ? 1 : -1;
    return order->is_reversed ? -result : result;
}

static void traversal_init(struct traversal *traversal, const struct analysis *analysis,
                           enum direction direction)
{
    *traversal = (struct traversal){
        .order = &analysis->order,
        .width = analysis->catalog->width,
        .paths = paths_new(analysis_profile(analysis), analysis_view(analysis, false), direction),
        .pending = g_array_new(false, false, sizeof(struct step))};
    g_array_append_val(traversal->pending, ((struct step){paths_root(traversal->paths), 0, true,
                                                          false, row_key(NULL, 0)}));
}

static void traversal_clear(struct traversal *traversal)
{
    path_free(traversal->here.path);
    for (guint i = 0; i < traversal->pending->len; i++)
        path_free(g_array_index(traversal->pending, struct step, i).path);
    g_array_unref(traversal->pending);
    paths_free(traversal->paths);
}

/* Of all sides; unlike a ratio, it shrinks along a path. */
static double weight_of(const struct order *order, const uint64_t *values)
{
    uint64_t amount = 0;
    for (size_t side = 0; side < order->sides->count; side++)
        amount += metric_amount(order->metric, side_values(order->sides, values, side));
    return (double)amount;
}

/* Those that are skipped have been freed, and are NULL. */
static bool has_namesake(const struct function *function, const GPtrArray *paths)
{
    for (guint i = 0; function->qualifier && i < paths->len; i++) {
        const struct path *other = paths->pdata[i];
        if (other && other->function != function &&
            strcmp(other->function->name, function->name) == 0)
            return true;
    }
    return false;
}

/* Parents before children, and the heaviest child first. A step lasts until the next. */
static const struct step *traversal_next(struct traversal *traversal)
{
    GArray *pending = traversal->pending;
    if (!pending->len)
        return NULL;
    const guint first = pending->len - 1;
    path_free(traversal->here.path);
    traversal->here = g_array_index(pending, struct step, first);
    g_array_set_size(pending, first);

    g_autoptr(GPtrArray) children = g_ptr_array_new();
    paths_unfold(traversal->paths, traversal->here.path, children);
    g_ptr_array_sort_with_data(children, compare_paths, traversal);
    for (guint i = 0; i < children->len; i++) {
        struct path *child = children->pdata[i];
        if (traversal->takes_only_first
                ? i + 1 == children->len
                : weight_of(traversal->order, child->values + traversal->width) >=
                      traversal->least) {
            const struct step step = {child, traversal->here.depth + 1, pending->len == first,
                                      has_namesake(child->function, children),
                                      row_key(traversal->here.key, child->function->number)};
            g_array_append_val(pending, step);
        } else {
            traversal->skipped++;
            path_free(g_steal_pointer(&children->pdata[i]));
        }
    }
    return &traversal->here;
}

static const char *path_label(struct report_table *table, const struct path *path)
{
    return path->recursions ? table_format(table, "%s  [recursion folded, up to %u deep]",
                                           path->function->label, path->recursions + 1)
                            : path->function->label;
}

static const char *draw_branch(struct report_table *table, GString *margin, const struct step *step)
{
    const size_t level_width = 2;
    const char *name = path_label(table, step->path);
    if (step->depth > DEEPEST_INDENT)
        return table_format(table, "%.*s+-[%u] %s", (int)(DEEPEST_INDENT * level_width),
                            margin->str, step->depth, name);
    g_string_truncate(margin, step->depth * level_width);
    const char *label = table_format(table, "%s+-%s", margin->str, name);
    g_string_append(margin, step->is_last ? "  " : "| ");
    return label;
}

struct tree_report {
    const char *key, *title;
    enum direction direction;
    bool is_one_path;
};

struct tree_scene {
    const struct view *view;
    enum direction direction;
    bool folds_recursion;
};

/* Unfolds only the paths that are shown. */
static void measure_run(const struct profile *run, struct keyed_rows *rows, const void *context)
{
    const struct tree_scene *scene = context;
    struct paths *paths = paths_new(run, scene->view, scene->direction);
    if (scene->folds_recursion)
        paths_fold_recursion(paths);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct step));
    g_array_append_val(pending, ((struct step){paths_root(paths), .key = row_key(NULL, 0)}));
    while (pending->len) {
        const struct step step = g_array_index(pending, struct step, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        g_autoptr(GPtrArray) children = g_ptr_array_new();
        if (keyed_rows_add(rows, step.key, INCLUSIVE, step.path->values + run->catalog->width)) {
            paths_unfold(paths, step.path, children);
            keyed_rows_add(rows, step.key, EXCLUSIVE, step.path->values);
        }
        for (guint i = 0; i < children->len; i++) {
            struct path *child = children->pdata[i];
            g_array_append_val(
                pending, ((struct step){child, .key = row_key(step.key, child->function->number)}));
        }
        path_free(step.path);
    }
    paths_free(paths);
}

static void print_tree(const struct analysis *analysis, struct tree_report report)
{
    static const char *const fields[] = {"name", "object", "depth", NULL};
    const bool is_text = analysis_prints_text(analysis);
    const size_t limit = analysis_limit(analysis, 0), width = analysis->catalog->width;
    __attribute__((cleanup(traversal_clear))) struct traversal traversal;
    traversal_init(&traversal, analysis, report.direction);
    /* Programs, and the machine view, get the stacks as they were. */
    const struct view *view = analysis_view(analysis, false);
    const struct tree_scene scene = {view, report.direction,
                                     is_text && report.direction == FROM_THE_ROOT &&
                                         view->mode != VIEW_MACHINE};
    if (scene.folds_recursion)
        paths_fold_recursion(traversal.paths);
    struct order heaviest_first = analysis->order;
    heaviest_first.is_by_label = heaviest_first.is_reversed = false;
    traversal.order = report.is_one_path ? &heaviest_first : traversal.order;
    traversal.takes_only_first = report.is_one_path;
    if (is_text && !analysis->has_limit)
        traversal.least =
            SMALLEST_SHARE * weight_of(&analysis->order, analysis_profile(analysis)->total.value);

    g_autoptr(report_table) table =
        table_new(report.key, g_strdup(report.title), fields,
                  report.direction == FROM_THE_ROOT ? BOTH_FLAVOURS : EXCLUSIVE_ONLY);
    g_autoptr(GString) margin = g_string_new(NULL);
    for (const struct step *step;
         (!limit || table->rows->len < limit) && (step = traversal_next(&traversal));) {
        const struct function *function = step->path->function;
        const uint64_t *exclusive =
            table_keep(table, g_memdup2(step->path->values, 2 * width * sizeof(uint64_t)));
        const uint64_t *inclusive = exclusive + width;
        const struct row row = {
            .label = is_text && !report.is_one_path ? draw_branch(table, margin, step)
                                                    : path_label(table, step->path),
            /* Seen from the leaves, all of a path's weight is exclusive to its first function. */
            .values = {report.direction == FROM_THE_LEAVES ? inclusive : exclusive, inclusive},
            .cells = (struct cell[]){text_cell(function->name), object_cell(function->object),
                                     number_cell(step->depth)},
            .subject = step->key};
        table_add(table, row);
    }
    repeats_measure_rows(analysis, table, measure_run, &scene);
    if (traversal.skipped && !report.is_one_path)
        table_add_remark(table,
                         table_format(table, "... and %zu branches under %g%%; -limit 0 shows all",
                                      traversal.skipped, 100 * SMALLEST_SHARE));
    if (traversal.pending->len)
        table_add_remark(table, table_format(table, "... and %u more branches; -limit 0 shows all",
                                             traversal.pending->len));
    analysis_print_table(analysis, table);
}

void report_calltree(const struct analysis *analysis)
{
    print_tree(analysis, (struct tree_report){"calltree", "Call tree", FROM_THE_ROOT, false});
}

void report_bottomup(const struct analysis *analysis)
{
    print_tree(analysis,
               (struct tree_report){
                   "bottomup", "Each function's exclusive metrics, divided between its callers",
                   FROM_THE_LEAVES, false});
}

void report_hotpath(const struct analysis *analysis)
{
    print_tree(analysis,
               (struct tree_report){"hotpath", "The heaviest path: each function calls the next",
                                    FROM_THE_ROOT, true});
}

static void append_folded_name(GString *stack, const char *name)
{
    const size_t start = g_string_append(stack, stack->len ? ";" : "")->len;
    g_strdelimit(g_string_append(stack, name)->str + start, ";", ':');
}

void append_folded_frame(GString *stack, const struct function *function)
{
    append_folded_name(stack, function->aliases ? function->export_name : function->name);
}

void report_folded(const struct analysis *analysis)
{
    static const char *const fields[] = {"stack", NULL};
    const size_t width = analysis->catalog->width;
    __attribute__((cleanup(traversal_clear))) struct traversal traversal;
    traversal_init(&traversal, analysis, FROM_THE_ROOT);
    g_autoptr(report_table) table = table_new("folded", NULL, fields, EXCLUSIVE_ONLY);
    table->layout = LAYOUT_FOLDED;
    g_autoptr(GString) stack = g_string_new(NULL);
    g_autoptr(GArray) lengths = g_array_new(false, true, sizeof(size_t)); /* of `stack`, by depth */
    for (const struct step *step; (step = traversal_next(&traversal));) {
        g_array_set_size(lengths, step->depth + 1);
        if (!step->depth)
            continue;
        g_string_truncate(stack, g_array_index(lengths, size_t, step->depth - 1));
        if (step->has_namesake)
            append_folded_name(stack, step->path->function->export_name);
        else
            append_folded_frame(stack, step->path->function);
        g_array_index(lengths, size_t, step->depth) = stack->len;
        if (are_all_zero(step->path->values, width))
            continue;
        const char *label = table_keep(table, g_strdup(stack->str));
        table_add(table,
                  (struct row){.label = label,
                               .values[EXCLUSIVE] = table_keep(
                                   table, g_memdup2(step->path->values, width * sizeof(uint64_t))),
                               .cells = (struct cell[]){text_cell(label)}});
    }
    if (analysis_limit(analysis, 0))
        table_sort(table, 0, &analysis->order);
    table->limit = analysis_limit(analysis, 0);
    analysis_print_table(analysis, table);
}
