/* The one tree of a merged experiment, as read. A frame in it is an offset into an object, so that
 * processes share their stacks wherever they had their libraries. */
#pragma once

#include "common/store/stream_index.h"

struct shared_node {
    uint64_t offset;
    uint32_t object, parent, depth;
};

/* Its struct shared_node, from the root, up to any damage. A parent comes before its children, and
 * no depth is over MAX_STACK_DEPTH. */
GArray *shared_tree_read(const char *experiment);

/* The node's frame in a process with those struct object_base. */
uint64_t shared_node_address(const struct shared_node *node, const GArray *bases);
