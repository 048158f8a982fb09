/* Communication for Graphviz. -limit keeps the heaviest edges. */
#include "analyzer/features/communication/commands.h"
#include "analyzer/features/communication/graph.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_LEGIBLE_EDGES = 400 };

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
    const guint shown = up_to_limit(graph->edges->len, analysis_limit(analysis, 0));
    if (!analysis->has_limit && shown > MOST_LEGIBLE_EDGES)
        say("warning: a graph of %u edges is slow to draw; -limit 80 keeps the heaviest", shown);
    g_autofree char *subject =
        g_strdup_printf("bytes by %s, in %u of %u edges", comm_grouping_names[graph->grouping],
                        shown, graph->edges->len);
    dot_begin(out, analysis, "communication", "style=filled", subject, graph->warnings);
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
