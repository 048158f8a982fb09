/* Turns the addresses of recordings into the nodes of a graph. */
#pragma once

#include "analyzer/features/communication/graph.h"

/* One image's recording, and the node of each of its actors and objects, by their indexes. */
struct comm_part {
    const struct image *image;
    struct comm_recording *recording;
    struct comm_node **actors, **objects;
    /* For each actor: the name of its function, or NULL; and its thread, or NULL. */
    const char **functions;
    const struct thread_totals **threads;
};

/* Fills in the last four members of each struct comm_part, and adds the nodes to the graph. The
 * caller frees those arrays; the threads last as long as the analysis keeps its profile. */
void comm_name_parts(struct comm_graph *graph, GArray *parts, const struct analysis *analysis);
