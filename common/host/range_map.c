#include "common/host/range_map.h"

static int by_end(const void *a, const void *b, void *unused)
{
    (void)unused;
    const struct address_range *x = a, *y = b;
    return (x->end > y->end) - (x->end < y->end);
}

GTree *range_map_new(GDestroyNotify free_element)
{
    return g_tree_new_full(by_end, NULL, free_element, NULL);
}

void *range_map_put(GTree *map, const void *element, size_t size, uint64_t start, uint64_t end)
{
    if (start >= end)
        return NULL;
    struct address_range *copy = g_memdup2(element, size);
    *copy = (struct address_range){start, end};
    g_tree_insert(map, copy, NULL);
    return copy;
}

GTreeNode *range_map_after(GTree *map, uint64_t address)
{
    return map ? g_tree_upper_bound(map, &(struct address_range){.end = address}) : NULL;
}

void *range_map_find(GTree *map, uint64_t address)
{
    GTreeNode *node = range_map_after(map, address);
    struct address_range *found = node ? g_tree_node_key(node) : NULL;
    return found && found->start <= address ? found : NULL;
}

void *range_map_take(GTree *map, uint64_t start, uint64_t end)
{
    GTreeNode *node = start < end ? range_map_after(map, start) : NULL;
    struct address_range *found = node ? g_tree_node_key(node) : NULL;
    return found && found->start < end && g_tree_steal(map, found) ? found : NULL;
}
