/* The call graph for Graphviz, by the sort metric. -limit keeps the functions that cost the most
 * with their callees. */
#include "analyzer/exports/description.h"
#include "analyzer/exports/export.h"
#include "analyzer/exports/frame_tree.h"
#include "common/host/text.h"

#include <math.h>

enum { MOST_LEGIBLE_NODES = 200, LINE_CHARACTERS = 80 };
enum { LONGEST_LABEL = 2000 }; /* in characters; dot cannot read a string of over 16 KiB */

struct node {
    const struct function *function;
    uint64_t exclusive, inclusive;
};

struct graph {
    FILE *out;
    const struct metric *metric;
    uint64_t total;
};

void dot_put_text(FILE *out, const char *text)
{
    g_autofree char *printable = text_printable(text);
    size_t count = 0;
    const char *at = printable;
    for (; *at && count < LONGEST_LABEL; at = g_utf8_next_char(at), count++) {
        if (count && count % LINE_CHARACTERS == 0)
            fputs("\\n", out);
        if (*at == '"' || *at == '\\')
            fputc('\\', out);
        fwrite(at, 1, (size_t)(g_utf8_next_char(at) - at), out);
        if (*at == '&')
            fputs("amp;", out);
    }
    fputs(*at ? "...\\n" : "\\n", out);
}

void dot_begin(FILE *out, const struct analysis *analysis, const char *name, const char *node_style,
               const char *subject, const GPtrArray *more_warnings)
{
    g_autofree char *command = describe_command(analysis);
    g_autoptr(GPtrArray) warnings = describe_warnings(analysis);
    for (guint i = 0; more_warnings && i < more_warnings->len; i++)
        g_ptr_array_add(warnings, g_strdup(more_warnings->pdata[i]));
    fprintf(out,
            "digraph %s {\n"
            "  node [%s, fontname=sans];\n"
            "  edge [fontname=sans, fontsize=10, color=gray40];\n"
            "  graph [fontname=sans, labelloc=t, label=\"",
            name, node_style);
    dot_put_text(out, command);
    fputs("\" + \"", out);
    dot_put_text(out, subject);
    for (guint i = 0; i < warnings->len; i++) {
        fputs("\" + \"Warning: ", out);
        dot_put_text(out, warnings->pdata[i]);
    }
    fputs("\"];\n", out);
}

static double share(const struct graph *graph, uint64_t amount)
{
    return graph->total ? (double)amount / (double)graph->total : 0;
}

static void put_amount(const struct graph *graph, uint64_t amount)
{
    g_autofree char *text = describe_amount(graph->metric, amount);
    fprintf(graph->out, "%s (%.2f%%)", text, 100 * share(graph, amount));
}

static int by_falling_cost(const void *a, const void *b)
{
    const struct node *x = a, *y = b;
    return (x->inclusive < y->inclusive) - (x->inclusive > y->inclusive);
}

static GArray *list_nodes(const struct profile *profile, const struct view *view,
                          const struct metric *metric)
{
    const size_t width = profile->tree->width;
    g_autofree uint64_t *values = measure_groups(profile, view, NULL, view->functions->len);
    GArray *nodes = g_array_new(false, false, sizeof(struct node));
    for (guint i = 0; i < view->functions->len; i++) {
        const struct node node = {view->functions->pdata[i],
                                  metric_amount(metric, measured(values, width, i, EXCLUSIVE)),
                                  metric_amount(metric, measured(values, width, i, INCLUSIVE))};
        if (node.inclusive || i == SITE_TOTAL)
            g_array_append_val(nodes, node);
    }
    g_array_sort(nodes, by_falling_cost);
    return nodes;
}

/* The more of the cost is its own, the larger and redder it is. */
static void put_node(const struct graph *graph, const struct node *node)
{
    const double heat = sqrt(share(graph, node->exclusive));
    fprintf(graph->out, "  f%u [fontsize=%.0f, fillcolor=\"0.03 %.2f 1\", label=\"",
            node->function->number, 11 + 13 * heat, 0.7 * heat);
    dot_put_text(graph->out, node->function->label);
    if (node->function->object) {
        fputs("in ", graph->out);
        dot_put_text(graph->out, node->function->object->name);
    }
    fputs("inclusive ", graph->out);
    put_amount(graph, node->inclusive);
    if (node->exclusive) {
        fputs("\\nexclusive ", graph->out);
        put_amount(graph, node->exclusive);
    }
    fputs("\"];\n", graph->out);
}

static void put_edges(const struct graph *graph, const struct tree *calls, const bool *is_shown)
{
    for (uint32_t node = 1; node < calls->count; node++) {
        const struct tree_node call = tree_node(calls, node);
        const uint32_t caller = tree_node(calls, call.parent).site;
        const uint64_t amount = metric_amount(graph->metric, tree_weights(calls, node));
        if (!amount || !is_shown[caller] || !is_shown[call.site])
            continue;
        fprintf(graph->out, "  f%u -> f%u [penwidth=%.1f, label=\" ", caller, call.site,
                1 + 4 * share(graph, amount));
        put_amount(graph, amount);
        fputs("\"];\n", graph->out);
    }
}

bool export_callgraph(const struct analysis *analysis, FILE *out, GError **error)
{
    (void)error;
    const struct profile *profile = analysis_profile(analysis);
    const struct view *view = analysis_view(analysis, false);
    const struct metric *metric = analysis->order.metric;
    const struct graph graph = {out, metric, metric_amount(metric, profile->total.value)};
    g_autoptr(GArray) nodes = list_nodes(profile, view, metric);
    const size_t shown = up_to_limit(nodes->len, analysis_limit(analysis, 0));
    if (!analysis->has_limit && shown > MOST_LEGIBLE_NODES)
        say("warning: a graph of %zu functions is slow to draw; -limit 80 keeps the heaviest",
            shown);
    /* <Total> is no function. */
    g_autofree char *subject =
        g_strdup_printf("%s in %zu of %u functions", metric->name, shown - 1, nodes->len - 1);
    dot_begin(out, analysis, "profile", "shape=box, style=filled", subject, NULL);
    g_autofree bool *is_shown = g_new0(bool, view->functions->len);
    for (size_t i = 0; i < shown; i++) {
        const struct node *node = &g_array_index(nodes, struct node, i);
        is_shown[node->function->number] = true;
        put_node(&graph, node);
    }
    struct tree *calls = frame_tree_calls(profile, view, NULL, ONCE_PER_CALL);
    put_edges(&graph, calls, is_shown);
    fputs("}\n", out);
    tree_free(calls);
    return true;
}
