/* The processes of a catalog by rank. Ranks of one number in several launches count as one. */
#pragma once

#include "analyzer/load/profile.h"

#define NO_RANK UINT32_MAX

struct rank_group {
    uint32_t number;
    GPtrArray *processes;
};

/* That of its collect; or if that was no rank, as under `collect mpirun`, its own; or NO_RANK. */
uint32_t process_rank(const struct process *process);

/* The struct rank_group of those that are selected, by number. `selection` may be NULL. */
GArray *ranks_of(const struct catalog *catalog, const struct selection *selection);

/* With all that no sample of its run explains. */
struct amounts rank_total(const struct profile *profile, const struct rank_group *rank);

struct absent_ranks {
    uint64_t count, expected;
    uint32_t first; /* the lowest number in the first launch that lacks any */
};

/* Those that a launch had, and of which no process was recorded. */
struct absent_ranks ranks_absent(const struct catalog *catalog);
