/* An allocation's stack as a view shows it, and the frame in it that a programmer would change. */
#pragma once

#include "analyzer/load/tree.h"
#include "analyzer/view/view.h"

/* Replaces the elements of `frames` by the node's struct frame, innermost first. */
void call_stack_of(const struct tree *tree, const struct view *view, uint32_t node,
                   GPtrArray *frames);

/* Leaves only the allocator, and those that -viewmode own shows. */
void call_stack_keep_own(GPtrArray *frames);

/* The index of the allocation site: the innermost frame outside the allocator and the standard
 * libraries. If there is none, that of the allocator's caller. */
guint call_stack_site(const GPtrArray *frames);
