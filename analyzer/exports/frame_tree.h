/* The stacks as a view shows them, written out: a tree whose sites are the view's frames, so that
 * each inlined call has a node. Its root is <Total>. It is larger than the profile's tree by the
 * frames per site. */
#pragma once

#include "analyzer/metrics/measure.h"

/* It is sealed. Unless `stack_of_node` is NULL, that gets an element for each of the profile's
 * nodes. The caller frees both. */
struct tree *frame_tree_new(const struct profile *profile, const struct view *view,
                            uint32_t **stack_of_node);

/* How a stack counts where it has recursion. */
enum call_counting {
    ONCE_PER_CALL,   /* for each different call that it has */
    ONCE_PER_CALLEE, /* for the outermost call of each function, so that those add up to the
                      * function's inclusive value */
};

/* A sealed tree with a node for each caller, and under it one for each function that it calls,
 * which has the weights. A caller is an element of `caller_of_frame`; if that is NULL, a function.
 */
struct tree *frame_tree_calls(const struct profile *profile, const struct view *view,
                              const uint32_t *caller_of_frame, enum call_counting counting);
