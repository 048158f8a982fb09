/* Adds up one family of wait metrics by subject, and within each by stack. Memory follows the
 * distinct pairs of those and their threads, not the samples. */
#pragma once

#include "analyzer/features/waits/wait_subjects.h"

/* What some waits add to wall, and the idle part of that. */
struct idleness {
    uint64_t wall, idle;
};

static inline void idleness_add(struct idleness *sum, struct idleness part)
{
    sum->wall += part.wall;
    sum->idle += part.idle;
}

/* The stacks that read the same, in one role. */
struct use {
    const char *key, *role;
    uint32_t node;            /* of one of them */
    GHashTable *threads;      /* a set of the profile's struct thread_totals */
    struct idleness idleness; /* of all their waits for the subject */
    uint64_t values[];
};

struct wait_subject {
    uint32_t id; /* from 1 */
    struct subject_name name;
    GPtrArray *uses;
    struct idleness idleness;
    uint64_t values[];
};

typedef struct wait_tally {
    const struct wait_family *family;
    struct naming naming;
    const struct catalog *catalog;
    uint32_t columns, column_of[FAMILY_METRICS]; /* a bit for each; and each, or COLUMN_SAMPLES */
    struct amounts total;
    GPtrArray *subjects, *groups; /* struct wait_subject; each of the latter stands for several */
    GHashTable *by_identity, *by_mention, *shares;
} wait_tally;

/* With wait_tally_free, these make a family's gatherer. */
struct wait_tally *wait_tally_new(const struct catalog *catalog, const struct wait_family *family);
sample_observer wait_tally_observe;

/* Gathers. The tally is void once the analysis does so again. */
struct wait_tally *wait_tally_load(const struct analysis *analysis,
                                   const struct wait_family *family);
void wait_tally_free(struct wait_tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wait_tally, wait_tally_free)

/* It has the next ID. The caller adds it to the tally's subjects or groups. */
struct wait_subject *wait_subject_new(const struct wait_tally *tally, struct subject_name name);

/* The subject's use with the key and role of `like`, which is made if it is new. `known` remembers
 * them for the caller, and must free its keys, which are strings. */
struct use *wait_subject_use(const struct wait_tally *tally, GHashTable *known,
                             struct wait_subject *subject, const struct use *like);

/* What one of the loaded samples is about. */
const struct wait_subject *wait_tally_subject(const struct wait_tally *tally,
                                              struct subject_mention mention);
