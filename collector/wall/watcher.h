/* Finds where the run's threads are blocked, for the metric wall.
 *
 * A thread of ours looks at them through /proc and reads their stacks from their memory. Nothing
 * runs in them for this, and no call of theirs is interrupted. It needs neither privilege nor perf
 * events. docs/internals/wall.md explains the method. */
#pragma once

#include "collector/record/archivist.h"

struct watcher;

/* NULL if the run does not record wall. `recorded` must outlive it, and `archivist` may be NULL. */
struct watcher *watcher_start(const struct live_run *recorded, struct archivist *archivist);

/* Call it as soon as the recording has ended. These two accept NULL. */
void watcher_stop(struct watcher *watcher);

/* Takes the last notices, completes the companions, and frees it. `has_survivors` unless no
 * process has the control page any more. */
void watcher_finish(struct watcher *watcher, bool has_survivors);
