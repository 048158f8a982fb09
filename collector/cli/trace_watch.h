/* Warns as soon as the trace is full: a program under Valgrind may run on for hours, and the tool
 * itself must leave the program's standard error alone. */
#pragma once

#include "collector/cli/launch.h"
#include "collector/cli/run.h"

struct trace_watch;

/* Works in a thread of its own. `joined` may be NULL. */
struct trace_watch *trace_watch_start(const struct run *watched, const struct launch *joined,
                                      uint64_t limit);

/* Frees it too. Accepts NULL. */
void trace_watch_stop(struct trace_watch *watch);
