#include "analyzer/features/communication/heat_map.h"

#include "analyzer/exports/description.h"
#include "analyzer/features/communication/graph.h"

enum { MOST_EDGES = 50000 };

/* `numbers` has each node's position in `nodes`, from 1. */
static json_int_t number_node(json_t *nodes, guint *numbers, const struct comm_node *node)
{
    if (!numbers[node->index]) {
        json_array_append_new(
            nodes, json_pack("{s:o, s:o, s:b}", "name", printable_json(node->name), "label",
                             printable_json(node->label), "isObject", comm_node_is_object(node)));
        numbers[node->index] = (guint)json_array_size(nodes);
    }
    return numbers[node->index] - 1;
}

static json_t *describe_graph(const struct comm_graph *graph)
{
    json_t *nodes = json_array(), *edges = json_array(), *notes = json_array();
    g_autofree guint *numbers = g_new0(guint, graph->nodes->len);
    for (guint i = 0; i < MIN(graph->edges->len, MOST_EDGES); i++) {
        const struct comm_edge *edge = comm_edge_at(graph->edges, i);
        const json_int_t from = number_node(nodes, numbers, edge->producer),
                         to = number_node(nodes, numbers, edge->consumer);
        json_array_append_new(edges, json_pack("[I, I, f, b]", from, to, (double)edge->bytes,
                                               edge->kind == EDGE_WRITE_AFTER_WRITE));
    }
    for (guint i = 0; i < graph->warnings->len; i++)
        json_array_append_new(notes, printable_json(graph->warnings->pdata[i]));
    if (graph->edges->len > MOST_EDGES)
        json_array_append_new(notes, json_sprintf("the page holds the heaviest %d of %u edges",
                                                  MOST_EDGES, graph->edges->len));
    return json_pack("{s:o, s:o, s:o, s:s, s:b}", "nodes", nodes, "edges", edges, "notes", notes,
                     "grouping", comm_grouping_names[graph->grouping], "hasStacks",
                     graph->has_stacks);
}

json_t *page_communication(const struct analysis *analysis)
{
    if (!catalog_images_with(analysis->catalog, BLOCK_COMMUNICATION))
        return json_null();
    g_autoptr(GError) problem = NULL;
    g_autoptr(comm_graph) graph = comm_graph_new(analysis, "the heat map", &problem);
    if (graph)
        return describe_graph(graph);
    say("warning: %s", problem->message);
    return json_pack("{s:[], s:[], s:[o], s:s, s:b}", "nodes", "edges", "notes",
                     printable_json(problem->message), "grouping", "", "hasStacks", false);
}
