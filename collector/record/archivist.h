/* Fills the archive while the program runs, since builds delete and replace binaries as they go.
 * It holds each file open from when it is mapped, and copies it once it has been sampled. */
#pragma once

#include "collector/record/run.h"

struct archivist;

/* Works in a thread of its own. Of the ranks of a launch, only one copies each file. */
struct archivist *archivist_start(const struct live_run *watched);

/* For a file that may not be at `path` for us, but is for process `pid`, unless that is 0. Without
 * `was_sampled`, it is copied only if a stream says that it was sampled. Any thread may call it;
 * `fd` stays the caller's. */
void archivist_offer(struct archivist *archivist, const char *path, int fd, pid_t pid,
                     bool was_sampled);

/* Ends its thread; what is offered later waits for archivist_finish. Accepts NULL. */
void archivist_stop(struct archivist *archivist);

/* Copies what is left, runs the analyzer if that is needed and we are no rank, and frees the
 * archivist. Failures are warnings. Accepts NULL. */
void archivist_finish(struct archivist *archivist);

/* Has the analyzer add whatever is missing, or only DWARF tells of. */
void archivist_run_analyzer(const char *experiment_path);
