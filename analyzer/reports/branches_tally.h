/* Counts the branch records of the selected samples by source and target, and says what and where
 * each branch is. Every record counts once, whatever its sample weighs, as in perf report -b. */
#pragma once

#include "analyzer/analysis/printing.h"
#include "common/code/branch_flags.h"

struct branch_counts {
    uint64_t count, mispredicted, not_taken;
    uint64_t judged; /* those that the hardware called either predicted or mispredicted */
};

struct branch_end {
    struct load_object *object; /* NULL if nothing is known to be there */
    uint64_t address;           /* in its file; without one, in the process */
    /* Once the tally is finished. */
    const void *function; /* only tells namesakes apart */
    const char *name, *label;
    struct source_place place;
};

struct branch_edge {
    struct branch_end from, to;
    uint32_t type; /* as recorded; failing that, once the tally is finished, as decoded */
    bool enters_kernel;
    struct branch_counts counts;
};

/* All that leaves one instruction. */
struct branch_source {
    struct branch_counts counts;
    GPtrArray *edges; /* the most frequent first */
};

typedef struct branch_tally {
    GPtrArray *edges; /* once it is finished, the most frequent first */
    struct branch_counts total;
    uint64_t samples; /* that have branches */
    GArray *seen; /* if set, it gets a struct seen_branch for each, and is freed with the tally */
    /* Once it is finished: the profile's sites under their own numbers, and then the branches'. */
    struct sites sites;
    struct view *view;
    GHashTable *known, *sources;
} branch_tally;

struct seen_branch {
    const struct branch_edge *edge;
    uint32_t events; /* and states */
};

struct branch_tally *branch_tally_new(void);
void branch_tally_free(struct branch_tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(branch_tally, branch_tally_free)

/* Its context is the tally. */
sample_observer branch_tally_take;

/* Call it once, after the last sample has been gathered. */
void branch_tally_finish(struct branch_tally *tally, const struct analysis *analysis);

/* All three steps. Earlier views are void. */
struct branch_tally *branch_tally_load(const struct analysis *analysis);

/* NULL if no branch was recorded from there. */
const struct branch_source *branch_tally_from(const struct branch_tally *tally,
                                              struct load_object *object, uint64_t address);

void branch_counts_add(struct branch_counts *sum, const struct branch_counts *counts);

struct cell branch_flags_cell(uint32_t flags);

/* The percentage that was mispredicted; null where the hardware does not say. */
struct cell branch_miss_cell(const struct branch_counts *counts);

/* The caller frees these three. */
char *branch_counts_text(const struct branch_counts *counts);
char *branch_end_text(const struct branch_end *end, bool is_named);
char *branch_edge_text(const struct branch_edge *edge, uint32_t flags);

/* A slot of the hardware's stack that nothing had filled. */
static inline bool branch_edge_is_empty(const struct branch_edge *edge)
{
    return !edge->from.object && !edge->from.address && !edge->to.object && !edge->to.address;
}

static inline uint32_t seen_branch_flags(const struct seen_branch *seen)
{
    return seen->edge->type | seen->events;
}
