/* One recording from start to end: makes the experiment, runs or attaches to the program in the way
 * that the options name, and closes the experiment. */
#pragma once

#include "collector/plan/plan.h"
#include "common/store/manifest.h"

/* `path` is the program's, or NULL with -P. Returns collect's exit status. */
int record_program(const struct options *asked, const struct machine *machine, const char *path,
                   struct run_summary *summary);
