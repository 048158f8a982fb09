/* Puts a view's frames in groups, and measures each group. */
#pragma once

#include "analyzer/analysis/printing.h"

/* Frames with equal keys are one group. */
struct group_key {
    const void *owner, *part;
    uint64_t number;
};

/* A table that owns its keys, which are struct group_key. */
GHashTable *group_table_new(void);

/* False leaves the frame out of every group. */
typedef bool frame_classifier(const struct frame *frame, struct group_key *key,
                              const void *context);

/* By function and source line. */
frame_classifier group_by_line;

typedef struct grouping {
    GHashTable *numbers;
    GPtrArray *first_frames; /* of each group, in the view's order */
    uint64_t *values;        /* as from measure_groups, with one more group that is all zeros */
    double *variances;       /* as from repeats_variances; set only by grouping_for_rows */
    size_t width;
    uint32_t *group_of_frame;
} grouping;

struct grouping *grouping_measure(const struct profile *profile, const struct view *view,
                                  frame_classifier *classify, const void *context);
void grouping_free(struct grouping *groups);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(grouping, grouping_free)

/* The group's number; for a key that no frame has, the one that is all zeros. */
uint32_t grouping_find(const struct grouping *groups, struct group_key key);

/* Measures the analysis's profile, and each of its repeated runs too. */
struct grouping *grouping_for_rows(const struct analysis *analysis, const struct view *view,
                                   frame_classifier *classify, const void *context);

/* The row points into `groups`. */
struct row grouping_row(const struct grouping *groups, struct group_key key);
