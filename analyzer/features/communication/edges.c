#include "analyzer/features/communication/edges.h"

static int by_name(const void *a, const void *b)
{
    const struct comm_node *x = *(const struct comm_node *const *)a,
                           *y = *(const struct comm_node *const *)b;
    const int order = strverscmp(x->name, y->name);
    return order ? order : (int)x->kind - (int)y->kind;
}

void comm_nodes_sort(GPtrArray *nodes)
{
    g_ptr_array_sort(nodes, by_name);
    for (guint i = 0; i < nodes->len; i++)
        ((struct comm_node *)nodes->pdata[i])->index = i;
}

static int by_ends(const void *a, const void *b)
{
    const struct comm_edge *x = a, *y = b;
    return x->ends != y->ends ? (x->ends < y->ends ? -1 : 1) : (int)x->kind - (int)y->kind;
}

static int by_falling_bytes(const void *a, const void *b)
{
    const struct comm_edge *x = a, *y = b;
    return (x->bytes < y->bytes) - (x->bytes > y->bytes);
}

void comm_edges_sum(GArray *edges)
{
    struct comm_edge *all = (struct comm_edge *)edges->data;
    for (guint i = 0; i < edges->len; i++)
        all[i].ends = (uint64_t)all[i].producer->index << 32 | all[i].consumer->index;
    g_array_sort(edges, by_ends);
    guint kept = 0;
    for (guint i = 0; i < edges->len; i++) {
        if (!kept || by_ends(&all[kept - 1], &all[i])) {
            all[kept++] = all[i];
            continue;
        }
        all[kept - 1].bytes += all[i].bytes;
        comm_moment_keep_later(&all[kept - 1].last, all[i].last);
    }
    g_array_set_size(edges, kept);
    g_array_sort(edges, by_falling_bytes); /* which is stable */
}
