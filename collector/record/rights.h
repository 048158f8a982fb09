/* Keeps a program from having us archive a source file that it could not read itself. */
#pragma once

#include "collector/record/run.h"

/* Call before the experiment gets a path from the process of thread `tid`. It lists the process
 * among the archive's readers, unless it has our rights. False if the path must be dropped, because
 * the thread has ended or the list cannot be written. It does nothing in a run with the runtime,
 * whose processes write their own streams. */
bool rights_note(const struct live_run *recorded, pid_t tid);
