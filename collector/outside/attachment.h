/* collect -P: processes that we did not start, and that go on without us. */
#pragma once

#include "collector/outside/family.h"
#include "collector/outside/ledger.h"
#include "collector/record/run.h"

/* The arguments of the first of these pid_t. NULL, with the reason and the way out, if any of them
 * cannot be attached to. */
GStrv attachment_command(const GArray *pids, GError **error);

/* Says what is being recorded, and warns of the children that are not. */
void attachment_announce(const struct options *asked, const struct family *family);

/* Until all the listed processes have ended, the window has, or we are told to stop. All signals
 * must be blocked. Closes the ledger, and fills in the elapsed time and the CPU time. */
void attachment_wait(struct ledger *ledger, struct control *control, struct run_summary *summary);

/* Archives the perf maps that the members had written before we came. */
void attachment_keep_maps(const struct family *family, const struct live_run *recorded,
                          const char *experiment);
