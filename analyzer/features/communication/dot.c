/* Communication for Graphviz. -limit keeps the heaviest edges. */
#include "analyzer/exports/description.h"
#include "analyzer/features/communication/commands.h"
#include "analyzer/features/communication/graph.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_LEGIBLE_EDGES = 400 };

static void put_warnings(FILE *out, const GPtrArray *warnings)
{
    for (guint i = 0; i < warnings->len; i++) {
        fputs("\" + \"Warning: ", out);
        dot_put_text(out, warnings->pdata[i]);
    }
}

static void put_header(FILE *out, const struct analysis *analysis, const struct comm_graph *graph,
                       guint shown)
{
    g_autofree char *command = describe_command(analysis);
    g_autoptr(GPtrArray) warnings = describe_warnings(analysis);
    fputs("digraph communication {\n"
          "  node [style=filled, fontname=sans];\n"
          "  edge [fontname=sans, fontsize=10, color=gray40];\n"
          "  graph [fontname=sans, labelloc=t, label=\"",
          out);
    dot_put_text(out, command);
    fprintf(out, "\" + \"bytes by %s, in %u of %u edges\\n", comm_grouping_names[graph->grouping],
            shown, graph->edges->len);
    put_warnings(out, warnings);
    put_warnings(out, graph->warnings);
    fputs("\"];\n", out);
}

static void put_node_once(FILE *out, const struct comm_node *node, bool *is_put)
{
    if (is_put[node->index])
        return;
    is_put[node->index] = true;
    fprintf(out, "  n%u [%s, label=\"", node->index,
            comm_node_is_object(node)    ? "shape=box, fillcolor=wheat"
            : node->kind < NODE_FUNCTION ? "shape=octagon, fillcolor=gray90"
                                         : "shape=ellipse, fillcolor=lightblue");
    dot_put_text(out, node->label);
    if (node->size)
        fprintf(out, "%" PRIu64 " bytes", node->size);
    fputs("\"];\n", out);
}

bool export_communication(const struct analysis *analysis, FILE *out, GError **error)
{
    g_autoptr(comm_graph) graph = comm_graph_new(analysis, "-export dot", error);
    if (!graph)
        return false;
    analysis_warn_of_all(analysis, graph->warnings);
    const size_t limit = analysis_limit(analysis, 0);
    const guint shown = limit ? (guint)MIN(limit, graph->edges->len) : graph->edges->len;
    if (!analysis->has_limit && shown > MOST_LEGIBLE_EDGES)
        say("warning: a graph of %u edges is slow to draw; -limit 80 keeps the heaviest", shown);
    put_header(out, analysis, graph, shown);
    g_autofree bool *is_put = g_new0(bool, graph->nodes->len);
    for (guint i = 0; i < shown; i++) {
        const struct comm_edge *edge = comm_edge_at(graph->edges, i);
        const double share = (double)edge->bytes / (double)comm_edge_at(graph->edges, 0)->bytes;
        const bool is_overwrite = edge->kind == EDGE_WRITE_AFTER_WRITE;
        put_node_once(out, edge->producer, is_put);
        put_node_once(out, edge->consumer, is_put);
        fprintf(out, "  n%u -> n%u [penwidth=%.1f, %slabel=\" %" PRIu64 "%s\"];\n",
                edge->producer->index, edge->consumer->index, 1 + 4 * sqrt(share),
                is_overwrite ? "style=dashed, color=firebrick, " : "", edge->bytes,
                is_overwrite ? " overwritten" : "");
    }
    fputs("}\n", out);
    return true;
}
