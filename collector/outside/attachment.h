/* collect -P: a process that we did not start, and that goes on without us. */
#pragma once

#include "collector/protocol/control.h"
#include "common/store/manifest.h"

#include <sys/types.h>

/* Its arguments. NULL, with the reason and the way out, if it cannot be attached to. */
GStrv attachment_command(pid_t pid, GError **error);

/* Until it ends, the window does, or we are told to stop. All signals must be blocked. Fills in the
 * elapsed time, and the CPU time that it used meanwhile, to the nearest glance. */
void attachment_wait(pid_t pid, struct control *control, struct run_summary *summary);

/* Opens the perf map that the process has written so far, or returns -1. Later, nothing would tell
 * that map from one that an earlier process with the same ID has left. */
int attachment_open_map(pid_t pid);
