#include "analyzer/features/heap/extents.h"

static int by_end(const void *a, const void *b, void *unused)
{
    (void)unused;
    const struct extent *x = a, *y = b;
    return (x->end > y->end) - (x->end < y->end);
}

GTree *extents_new(void)
{
    return g_tree_new_full(by_end, NULL, g_free, NULL);
}

static void insert(GTree *extents, struct extent extent)
{
    if (extent.start < extent.end)
        g_tree_insert(extents, g_memdup2(&extent, sizeof extent), NULL);
}

static const struct extent *first_ending_after(GTree *extents, uint64_t address)
{
    GTreeNode *node = g_tree_upper_bound(extents, &(struct extent){.end = address});
    return node ? g_tree_node_key(node) : NULL;
}

void extents_remove(GTree *extents, uint64_t start, uint64_t end, extent_observer *observe,
                    void *context)
{
    for (const struct extent *found;
         start < end && (found = first_ending_after(extents, start)) && found->start < end;) {
        const struct extent whole = *found;
        g_tree_remove(extents, &whole);
        insert(extents, (struct extent){whole.start, start, whole.origin});
        insert(extents, (struct extent){end, whole.end, whole.origin});
        if (observe)
            observe(&whole.origin, MIN(end, whole.end) - MAX(start, whole.start), context);
    }
}

void extents_add(GTree *extents, const struct heap_event *origin)
{
    insert(extents, (struct extent){origin->address, heap_event_end(origin), *origin});
}

const struct extent *extents_find(GTree *extents, uint64_t address)
{
    const struct extent *found = first_ending_after(extents, address);
    return found && found->start <= address ? found : NULL;
}
