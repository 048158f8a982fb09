/* Fills the archive while the program runs, since builds delete and replace binaries as they go.
 * It holds each file open from when it is mapped, and copies it once it has been sampled. */
#pragma once

#include "collector/cli/run.h"

struct archivist;

/* Works in a thread of its own. */
struct archivist *archivist_start(const struct run *watched, bool wants_sources);

/* Copies what is left, has the analyzer add whatever only DWARF tells of, and frees the archivist.
 * Failures are warnings. Accepts NULL. */
void archivist_finish(struct archivist *archivist);
