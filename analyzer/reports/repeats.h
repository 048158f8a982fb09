/* How much the runs of each group of BEFORE... -vs AFTER... differ among themselves. */
#pragma once

#include "analyzer/reports/analysis.h"

/* For each group, as measure_groups has them: the variance between one side's runs of its exclusive
 * sort metric, and then of its inclusive one. NULL without repeats. The caller frees it. */
double *repeats_variances(struct analysis *analysis, const struct view *view,
                          const uint32_t *group_of_frame, uint32_t group_count);

/* That variance of the total, over its mean squared; 0 without repeats. */
double repeats_scatter(struct analysis *analysis);
