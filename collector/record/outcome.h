/* Tells the user how the recording went. */
#pragma once

#include "collector/record/experiment.h"
#include "collector/record/run.h"

/* Adds the runtime's trouble and the number of samples to `summary`, and stores it. Prints a
 * warning for each kind of trouble, once in a launch. False if no process recorded anything. */
bool outcome_review(const struct live_run *ended, bool has_survivors, struct run_summary *summary);

/* The closing line: the experiment, the sample count with `origin` after it, and the command to
 * view it. */
void outcome_announce(const char *experiment_name, uint64_t sample_count, const char *origin);

/* The warnings and the closing line that are about all the ranks together. */
void outcome_close_launch(const struct experiment_folder *folder, const struct launch *joined,
                          bool is_quiet);

/* The same line, for an experiment that has something other than samples. */
void outcome_announce_contents(const char *experiment_name, const char *contents);
