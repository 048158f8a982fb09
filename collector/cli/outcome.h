/* Tells the user how the recording went. */
#pragma once

#include "collector/cli/run.h"

/* Adds the runtime's trouble to `summary` and stores it. Prints a warning for each kind of trouble,
 * and returns the number of samples. */
uint64_t outcome_review(const struct run *ended, struct run_summary *summary);

/* The closing line: the experiment, the sample count and the command to view it. */
void outcome_announce(const char *experiment_name, uint64_t sample_count);
