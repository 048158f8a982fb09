/* The page's tree: the shared tree with a node for each frame, where frames of one function and
 * line are one "place", unless they are at different instructions of the page's machine code. From
 * it the page computes every number, for any selection.
 *
 * If it would be too large, the rarest branches are pruned: all of such a branch but each stack's
 * last frame becomes one frame. Totals and exclusive values stay exact. */
#pragma once

#include "analyzer/exports/html_code.h"

struct page_stacks {
    struct grouping *places; /* the place after its last one stands for pruned frames */
    /* These two have a uint32_t for each node, parents first and each subtree in one piece. A
     * node's parent is found by climbing that many levels from the node before it. */
    GArray *climbs, *node_places;
    uint32_t *node_of;     /* for each node of the shared tree that has weights */
    uint64_t pruned_below; /* samples; 0 if nothing is pruned */
};

void page_stacks_init(struct page_stacks *stacks, const struct profile *profile,
                      const struct view *view, const struct page_code *code);
void page_stacks_clear(struct page_stacks *stacks);
