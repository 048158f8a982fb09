/* Every reason why a profile's numbers may not be right, in words. */
#pragma once

#include "analyzer/load/profile.h"

/* Distinct strings, in a fixed order. More may appear as debug information is read. */
GPtrArray *warnings_of(const struct profile *profile);

/* Whether everything that was meant to be recorded is there, up to the programs' ends. */
bool profile_is_complete(const struct profile *profile);

/* Whether the process is known to have ended, other than by SIGKILL. */
bool process_is_complete(const struct process *process);

/* The samples that the kernel or the runtime had to drop. */
uint64_t lost_samples_of(const struct profile *profile);
