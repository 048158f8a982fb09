/* Warns as soon as the trace is full, or watchpoints begin to take turns. The program may run on
 * for hours, and our code inside it must leave the program's standard error alone. */
#pragma once

#include "collector/record/run.h"

/* The thread that watches; NULL if the run has no such limit. */
GThread *limit_watch_start(const struct live_run *watched);

/* Accepts a NULL thread. */
void limit_watch_stop(const struct live_run *watched, GThread *watch);
