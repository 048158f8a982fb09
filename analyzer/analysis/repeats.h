/* How much the runs of each group of BEFORE... -vs AFTER... differ among themselves. */
#pragma once

#include "analyzer/analysis/cache.h"

/* For each group, as measure_groups has them: the variance between one side's runs of its exclusive
 * sort metric, and then of its inclusive one. NULL without repeats. The caller frees it. */
double *repeats_variances(const struct analysis *analysis, const struct view *view,
                          const uint32_t *group_of_frame, uint32_t group_count);

/* That variance of the total, over its mean squared; 0 without repeats. */
double repeats_scatter(const struct analysis *analysis);

/* For a report whose rows are no groups of frames. Each row's `subject` is a key that is not NULL,
 * and the measurer gives the values of those keys in one run. */
struct keyed_rows;
typedef void run_measurer(const struct profile *run, struct keyed_rows *rows, const void *context);
void repeats_measure_rows(const struct analysis *analysis, struct report_table *table,
                          run_measurer *measure, const void *context);

/* False if no row has that key. */
bool keyed_rows_add(struct keyed_rows *rows, const void *key, enum flavour flavour,
                    const uint64_t *values);

static inline const void *row_key(const void *outer, uint64_t number)
{
    return GSIZE_TO_POINTER(mix64(GPOINTER_TO_SIZE(outer) + mix64(number + 1)) | 1);
}
