/* Exclusive, inclusive and attributed metrics: passes over the tree as a view shows it.
 *
 * Exclusive goes to a sample's innermost frame. Inclusive goes once to each thing on its stack,
 * however often that recurs. Attributed goes by a function's innermost occurrence, so its callers
 * add up to its inclusive value, and so do its callees with its exclusive value. No pass recurses.
 */
#pragma once

#include "analyzer/load/profile.h"
#include "analyzer/metrics/metric.h"
#include "analyzer/view/view.h"

#define NO_GROUP UINT32_MAX

/* For each group: its exclusive columns, then its inclusive ones. The caller frees it with g_free.
 * `group_of_frame` has an element for each of the view's frames; NULL groups by function. */
uint64_t *measure_groups(const struct profile *profile, const struct view *view,
                         const uint32_t *group_of_frame, uint32_t group_count);

/* One group's exclusive or inclusive columns, among those. */
static inline const uint64_t *measured(const uint64_t *values, size_t width, size_t group,
                                       enum flavour flavour)
{
    return values + (2 * group + flavour) * width;
}

/* A tree whose sites are function numbers, with a node for each caller and under it one for each
 * callee. That has the columns attributed to the caller, as the callee's report shows them, and
 * then those attributed to the callee. */
struct tree *measure_calls(const struct profile *profile, const struct view *view);

struct call {
    uint32_t node, caller, callee;
    const uint64_t *to_caller, *to_callee; /* the columns attributed to each */
};

/* Steps through such a tree's calls, starting from a zeroed `call`. False after the last. */
bool next_call(const struct tree *calls, struct call *call);
