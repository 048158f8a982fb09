/* What -compare adds to a report: which differences exceed noise. */
#pragma once

#include "analyzer/metrics/noise.h"
#include "analyzer/reports/analysis.h"

/* For the sort metric, between the first experiment and the one at `side`, from 1. */
struct noise comparison_noise(struct analysis *analysis, uint32_t side);

/* Sets each row's `significant`. */
void comparison_mark(struct analysis *analysis, struct report_table *table);

/* Names the functions whose exclusive sort metric rose significantly, and by more than `percent`,
 * from the first experiment to a later one. False if there is none. */
bool comparison_report_regressions(struct analysis *analysis, double percent);
