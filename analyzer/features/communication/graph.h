/* The communication of all the experiments as one graph, under the settings and filters in force.
 *
 * A node is identified by its kind and name, so processes and experiments add up. */
#pragma once

#include "analyzer/features/communication/recording.h"
#include "analyzer/features/communication/settings.h"

enum comm_node_kind {
    NODE_NOBODY,
    NODE_KERNEL,
    NODE_LOADER, /* in the user view: the dynamic loader, whose own accesses are left out */
    NODE_FUNCTION,
    NODE_TASK,
    NODE_LINE,
    NODE_THREAD,
    /* Objects. */
    NODE_GLOBAL,
    NODE_HEAP,
    NODE_STACK,
    NODE_OTHER_MEMORY,
    NODE_KINDS
};

enum comm_edge_kind {
    EDGE_READ_AFTER_WRITE,
    EDGE_WRITE, /* to an object */
    EDGE_READ,  /* from an object */
    EDGE_WRITE_AFTER_WRITE,
    EDGE_KINDS
};

extern const char *const comm_node_kind_names[NODE_KINDS], *const comm_edge_kind_names[EDGE_KINDS];

/* When an access happened: within one image exactly, and else by the order of the images. */
struct comm_moment {
    uint32_t image;
    uint64_t clock;
};

struct comm_node {
    enum comm_node_kind kind;
    uint32_t index;
    const char *name, *label; /* the label is for text, in the style of -name */
    const struct load_object *object;
    struct source_place place;
    uint64_t read, written;
    /* For an object. */
    uint64_t size, blocks;
    struct comm_moment last_write;
};

struct comm_edge {
    const struct comm_node *producer, *consumer;
    enum comm_edge_kind kind;
    uint64_t bytes;
    struct comm_moment last;
    uint64_t ends; /* the two nodes' indexes, to sort by */
};

typedef struct comm_graph {
    enum comm_grouping grouping; /* never GROUP_AS_RECORDED */
    GPtrArray *nodes;            /* by name, so their indexes compare as their names do */
    GArray *edges;               /* heaviest first */
    GArray *reads; /* an edge from each known object to each of its readers, in any grouping */
    GPtrArray *warnings;
    GStringChunk *texts;
    /* Of the recordings, whatever the filters leave out of them. */
    enum comm_mode mode; /* of the first */
    bool has_stacks;
    struct comm_sizes sizes;
} comm_graph;

/* It shows its warnings too. `command` is for error messages. */
struct comm_graph *comm_graph_new(const struct analysis *analysis, const char *command,
                                  GError **error);
void comm_graph_free(struct comm_graph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(comm_graph, comm_graph_free)

/* The nodes that pass data on or receive any, those with the most bytes first. */
GPtrArray *comm_graph_ranked_nodes(const struct comm_graph *graph);

static inline const struct comm_edge *comm_edge_at(const GArray *edges, guint index)
{
    return &g_array_index(edges, struct comm_edge, index);
}

static inline bool comm_node_is_object(const struct comm_node *node)
{
    return node->kind >= NODE_GLOBAL;
}

static inline int comm_node_compare(const struct comm_node *x, const struct comm_node *y)
{
    return (x->index > y->index) - (x->index < y->index);
}

static inline int comm_moment_compare(struct comm_moment a, struct comm_moment b)
{
    return a.image != b.image ? (a.image > b.image) - (a.image < b.image)
                              : (a.clock > b.clock) - (a.clock < b.clock);
}

static inline void comm_moment_keep_later(struct comm_moment *kept, struct comm_moment other)
{
    if (comm_moment_compare(other, *kept) > 0)
        *kept = other;
}
