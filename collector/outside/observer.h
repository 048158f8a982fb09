/* Samples a process from outside: the kernel copies its registers and stack, and a thread of ours
 * walks them at once and writes the run's streams. Nothing runs or stays in the process. */
#pragma once

#include "collector/cli/archivist.h"
#include "collector/cli/run.h"

struct observer;

/* `pid` is asked->pid, or else our child, which has yet to exec. The arguments must outlive the
 * result, which is NULL on failure. */
struct observer *observer_open(const struct options *asked, const struct plan *made,
                               const struct run *recorded, pid_t pid, GError **error);

/* Records from now on, as the run's control page says. `archivist` may be NULL. */
void observer_start(struct observer *observer, struct archivist *archivist);

/* Detaches, and completes the streams. `summary` has the kernel's totals for the whole run; they
 * are replaced by those of what was recorded, where that is less or is more exact. */
void observer_finish(struct observer *observer, struct run_summary *summary);

/* Accepts NULL. */
void observer_free(struct observer *observer);
typedef struct observer observer;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(observer, observer_free)
