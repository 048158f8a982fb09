/* A process's place among those that a cluster's launcher started, as its environment tells.
 * Safe in a signal handler. */
#pragma once

#include <stdint.h>

enum launcher { LAUNCHER_OPEN_MPI, LAUNCHER_PMI /* MPICH and its kin */, LAUNCHER_SLURM };

struct rank {
    uint32_t number, count; /* the count is 0 for a process that is no rank */
    enum launcher launcher;
};

struct rank rank_in(char *const environment[]);
