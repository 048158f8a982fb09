/* The samples, added up by stack, thread and bin of time. However long the run, the bins widen and
 * the idlest threads share a lane until there are few enough sums for a page. Threads that were
 * only idle share another. No weight is lost. */
#pragma once

#include "analyzer/analysis/printing.h"

#include <jansson.h>

#define NO_LANE UINT32_MAX /* for weight that has no thread or time, such as <Unsampled> */

/* It covers `length` bins, which is 1 except for a wait. A selection gets its amount for each bin
 * that they share if it is per bin, and else its amount and samples once if they share any. */
struct tally {
    uint32_t node, lane, bin, length;
    uint32_t side, columns; /* a bit for each, within that side, that gets the amount */
    uint32_t state;         /* enum thread_state */
    uint32_t is_per_bin;
    uint64_t samples, amount;
};

struct page_timeline {
    GArray *tallies;
    uint64_t bin_nanoseconds;
    uint32_t bin_count;
    guint crowded;       /* the number of tallies at which they are next merged */
    GHashTable *threads; /* struct thread_totals, whose number is an index of `lanes` */
    GArray *lanes;
};

/* Its state is a struct page_timeline. */
extern const struct gatherer page_timeline_gatherer;

/* Adds the weight that no sample had, renumbers the nodes and sorts by them. Returns a list of
 * the lanes. */
json_t *page_timeline_finish(struct page_timeline *timeline, const struct analysis *analysis,
                             const uint32_t *node_of);
