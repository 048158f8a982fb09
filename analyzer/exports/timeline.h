/* Every selected sample with its thread and stack, for the formats that keep them one by one. */
#pragma once

#include "analyzer/analysis/printing.h"
#include "analyzer/exports/frame_tree.h"

struct timed_sample {
    const struct process *process;
    uint64_t thread_key, weight;
    uint64_t elapsed;  /* of a wait, at the end of its selected part */
    const char *phase; /* or NULL */
    uint32_t stack, column, time_kind_columns;
    bool is_further;         /* another metric of an event that has its sample */
    enum thread_state state; /* any but the first makes it a wait, of the metric wall */
};

/* The samples of one thread, in order of time. There is at least one. */
struct track {
    const struct thread_totals *thread;
    const struct timed_sample *samples;
    size_t count;
};

/* It is void once the analysis loads anything again. */
typedef struct timeline {
    const struct view *view;
    /* A frame tree that weighs only what no sample has, such as <Unsampled>. */
    struct tree *stacks;
    GArray *samples;
    GArray *tracks; /* by process and thread number */
} timeline;

struct timeline *timeline_load(const struct analysis *analysis);
void timeline_free(struct timeline *loaded);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(timeline, timeline_free)

/* The columns of its side. */
struct amounts timed_sample_amounts(const struct timed_sample *sample);

extern const struct gatherer timeline_gatherer;
