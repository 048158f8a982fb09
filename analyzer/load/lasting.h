/* What loading does for samples that last, such as those of a wait, where others are of an instant.
 *
 * A finished one has the time of its end. An unfinished one has the time of its start, and it lasts
 * for as long as its process is known to have existed. */
#pragma once

#include "analyzer/load/selection.h"
#include "common/format/sample.h"

/* A sample with SAMPLE_IS_UNFINISHED, once it is loaded. */
struct unfinished_sample {
    const struct image *image;
    uint64_t thread_key, time;
    uint64_t weight, count;
    uint64_t subject, subject_detail;
    uint32_t node, column; /* within its side */
};

/* A bit for each column, within a side, whose samples last. */
uint32_t lasting_columns(const struct catalog *catalog);

/* An unfinished one has no sample for its count. The column that counts it, or COLUMN_SAMPLES. */
uint32_t unfinished_count_column(const struct catalog *catalog, uint32_t column);

/* When the image was last known to exist, or 0. */
uint64_t image_last_seen(const struct image *image);

/* The sample's weight, which for an unfinished one is its length so far. */
uint64_t sample_whole_weight(const struct image *image, const struct sample *sample);

/* The part of a sample's length that lies in the selection's span of time, if it has one. */
uint64_t lasting_selected_length(const struct image *image, const struct sample *sample,
                                 const struct selection *selection);

/* Where that part ends, in nanoseconds since the start of the run. */
uint64_t lasting_selected_end(const struct image *image, const struct sample *sample,
                              const struct selection *selection);
