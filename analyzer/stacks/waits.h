/* What loading does for the samples of waits, which last, where others are of an instant.
 *
 * A finished wait's sample has the time of its end. An unfinished one's has the time of its start,
 * and it lasts for as long as its process is known to have existed. */
#pragma once

#include "analyzer/stacks/selection.h"
#include "common/sample.h"

/* A sample with SAMPLE_IS_UNFINISHED, once it is loaded. */
struct unfinished_sample {
    const struct image *image;
    uint64_t thread_key, time;
    uint64_t weight, count;
    uint64_t subject, subject_detail;
    uint32_t node, column; /* within its side */
};

/* A bit for each column, within a side, whose samples are waits. */
uint32_t wait_columns(const struct catalog *catalog);

/* An unfinished wait has no sample for its count. The column that counts it, or COLUMN_SAMPLES. */
uint32_t unfinished_count_column(const struct catalog *catalog, uint32_t column);

/* The sample's weight, which for an unfinished wait is its length so far. */
uint64_t sample_whole_weight(const struct image *image, const struct sample *sample);

/* The part of a wait's length that lies in the selection's span of time, if it has one. */
uint64_t wait_selected_length(const struct image *image, const struct sample *sample,
                              const struct selection *selection);

/* Where that part ends, in nanoseconds since the start of the run. */
uint64_t wait_selected_end(const struct image *image, const struct sample *sample,
                           const struct selection *selection);

/* One long wait is measured exactly, and a million short ones vary from run to run far more than
 * their sampling explains. So a comparison judges waits as a clock would have sampled them: once a
 * millisecond, or once a threshold if that is longer. Returns that period. */
uint64_t wait_grain(const struct catalog *catalog, const char *metric);
