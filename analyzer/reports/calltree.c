/* The call tree by function: drawn, or as one line for each stack. */
#include "analyzer/reports/reports.h"

/* Unless the user sets a limit, text folds away branches below this share of the total. */
#define SMALLEST_SHARE 0.005

enum { DEEPEST_INDENT = 40 }; /* levels; below that, a number stands for them */

struct traversal {
    const struct view *view;
    const struct order *order;
    struct tree *paths;
    struct tree_link *links;
    GArray *pending; /* struct step; the next is last */
    double least;    /* branches that weigh less are skipped */
    size_t skipped;
};

struct step {
    uint32_t node, depth;
    bool is_last; /* of its parent's children */
};

static const struct function *function_of(const struct traversal *traversal, uint32_t node)
{
    return traversal->view->functions->pdata[tree_node(traversal->paths, node).site];
}

static const uint64_t *inclusive_of(const struct traversal *traversal, uint32_t node)
{
    return tree_weights(traversal->paths, node) + traversal->paths->width / 2;
}

/* The first to be shown sorts last. */
static int compare_steps(const void *a, const void *b, void *argument)
{
    const struct traversal *traversal = argument;
    const struct order *order = traversal->order;
    const uint32_t x = ((const struct step *)a)->node, y = ((const struct step *)b)->node;
    const double p = metric_value(order->metric, inclusive_of(traversal, x)),
                 q = metric_value(order->metric, inclusive_of(traversal, y));
    const struct function *f = function_of(traversal, x), *g = function_of(traversal, y);
    int result = order->is_by_label ? 0 : (p > q) - (p < q);
    result = result ? result : strcmp(g->name, f->name);
    result = result ? result : (g->number > f->number) - (g->number < f->number);
    return order->is_reversed ? -result : result;
}

static void traversal_init(struct traversal *traversal, struct analysis *analysis)
{
    *traversal = (struct traversal){.view = analysis_view(analysis, false),
                                    .order = &analysis->order,
                                    .pending = g_array_new(false, false, sizeof(struct step))};
    traversal->paths = measure_paths(analysis_profile(analysis), traversal->view);
    traversal->links = tree_links(traversal->paths);
    g_array_append_val(traversal->pending, ((struct step){TREE_ROOT, 0, true}));
}

static void traversal_clear(struct traversal *traversal)
{
    tree_free(traversal->paths);
    g_free(traversal->links);
    g_array_unref(traversal->pending);
}

/* Parents before children, and the heaviest child first. */
static bool traversal_next(struct traversal *traversal, struct step *step)
{
    GArray *pending = traversal->pending;
    if (!pending->len)
        return false;
    const guint first = pending->len - 1;
    *step = g_array_index(pending, struct step, first);
    g_array_set_size(pending, first);
    for (uint32_t child = traversal->links[step->node].child; child;
         child = traversal->links[child].sibling) {
        if ((double)metric_amount(traversal->order->metric, inclusive_of(traversal, child)) <
            traversal->least)
            traversal->skipped++;
        else
            g_array_append_val(pending, ((struct step){child, step->depth + 1, false}));
    }
    if (pending->len > first) {
        struct step *children = &g_array_index(pending, struct step, first);
        g_qsort_with_data(children, (int)(pending->len - first), sizeof *children, compare_steps,
                          traversal);
        children->is_last = true;
    }
    return true;
}

static const char *draw_branch(struct report_table *table, GString *margin, const struct step *step,
                               const char *name)
{
    const size_t level_width = 2;
    if (step->depth > DEEPEST_INDENT)
        return table_format(table, "%.*s+-[%u] %s", (int)(DEEPEST_INDENT * level_width),
                            margin->str, step->depth, name);
    g_string_truncate(margin, step->depth * level_width);
    const char *label = table_format(table, "%s+-%s", margin->str, name);
    g_string_append(margin, step->is_last ? "  " : "| ");
    return label;
}

bool report_calltree(struct analysis *analysis, const char *argument, GError **error)
{
    (void)argument, (void)error;
    static const char *const fields[] = {"name", "object", "depth", NULL};
    const bool is_text = analysis_prints_text(analysis);
    const size_t limit = analysis_limit(analysis, 0);
    __attribute__((cleanup(traversal_clear))) struct traversal traversal;
    traversal_init(&traversal, analysis);
    if (is_text && !analysis->has_limit)
        traversal.least =
            SMALLEST_SHARE *
            (double)metric_amount(analysis->order.metric, inclusive_of(&traversal, TREE_ROOT));

    g_autoptr(report_table) table =
        table_new("calltree", g_strdup("Call tree"), fields, BOTH_FLAVOURS);
    g_autoptr(GString) margin = g_string_new(NULL);
    for (struct step step;
         (!limit || table->rows->len < limit) && traversal_next(&traversal, &step);) {
        const struct function *function = function_of(&traversal, step.node);
        table_add(table,
                  (struct row){.label = is_text ? draw_branch(table, margin, &step, function->name)
                                                : NULL,
                               .values = {tree_weights(traversal.paths, step.node),
                                          inclusive_of(&traversal, step.node)},
                               .cells = (struct cell[]){text_cell(function->name),
                                                        object_cell(function->object),
                                                        number_cell(step.depth)}});
    }
    if (traversal.skipped)
        table_add_remark(table,
                         table_format(table, "... and %zu branches under %g%%; -limit 0 shows all",
                                      traversal.skipped, 100 * SMALLEST_SHARE));
    else
        table->hidden_rows = traversal.paths->count - table->rows->len;
    analysis_print_table(analysis, table);
    return true;
}

bool report_folded(struct analysis *analysis, const char *argument, GError **error)
{
    (void)argument, (void)error;
    static const char *const fields[] = {"stack", NULL};
    __attribute__((cleanup(traversal_clear))) struct traversal traversal;
    traversal_init(&traversal, analysis);
    g_autoptr(report_table) table = table_new("folded", NULL, fields, EXCLUSIVE_ONLY);
    table->layout = LAYOUT_FOLDED;
    g_autoptr(GString) stack = g_string_new(NULL);
    g_autoptr(GArray) lengths = g_array_new(false, true, sizeof(size_t)); /* of `stack`, by depth */
    for (struct step step; traversal_next(&traversal, &step);) {
        g_array_set_size(lengths, step.depth + 1);
        if (!step.depth)
            continue;
        g_string_truncate(stack, g_array_index(lengths, size_t, step.depth - 1));
        const size_t start = g_string_append(stack, step.depth > 1 ? ";" : "")->len;
        g_strdelimit(g_string_append(stack, function_of(&traversal, step.node)->name)->str + start,
                     ";", ':');
        g_array_index(lengths, size_t, step.depth) = stack->len;
        const uint64_t *own = tree_weights(traversal.paths, step.node);
        if (are_all_zero(own, analysis->catalog->width))
            continue;
        const char *label = table_keep(table, g_strdup(stack->str));
        table_add(table, (struct row){.label = label,
                                      .values[EXCLUSIVE] = own,
                                      .cells = (struct cell[]){text_cell(label)}});
    }
    if (analysis_limit(analysis, 0))
        table_sort(table, 0, &analysis->order);
    table_limit(table, analysis_limit(analysis, 0));
    analysis_print_table(analysis, table);
    return true;
}
