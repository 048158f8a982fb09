/* Warns as soon as the trace is full, or watchpoints begin to take turns. The program may run on
 * for hours, and our code inside it must leave the program's standard error alone. */
#pragma once

#include "collector/record/launch.h"
#include "collector/record/run.h"

struct limit_watch;

/* Works in a thread of its own. `joined` may be NULL. */
struct limit_watch *limit_watch_start(const struct live_run *watched, const struct launch *joined,
                                      uint64_t limit);

/* Frees it too. Accepts NULL. */
void limit_watch_stop(struct limit_watch *watch);
