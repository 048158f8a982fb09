/* What a comparison adds to a report: which differences exceed noise, and means of repeated runs.
 */
#pragma once

#include "analyzer/analysis/cache.h"
#include "analyzer/metrics/noise.h"

/* For the sort metric, between the first side and the one at `side`, from 1. */
struct noise comparison_noise(const struct analysis *analysis, uint32_t side);

/* Sets each row's `significant` and margins, and the table's drifts. */
void comparison_mark(const struct analysis *analysis, struct report_table *table);

/* Turns the sums of repeated runs in its rows into means. Returns the total that goes with them. */
const uint64_t *comparison_take_means(const struct analysis *analysis, struct report_table *table);
