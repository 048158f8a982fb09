/* A thin cut through a run's samples of CPU time: one from each short stretch of the run, chosen at
 * random but always alike. It tells which threads ran when, without a second reading. */
#pragma once

#include "analyzer/load/catalog.h"

struct glimpse {
    uint64_t lot; /* the highest wins; 0 if nothing ran */
    const struct process *process;
    uint32_t tid, node;
};

struct glimpses {
    struct glimpse *all; /* NULL unless the catalog is one finished run with its samples' times */
    uint32_t count;
    uint64_t length; /* of each stretch, in nanoseconds */
};

struct glimpses glimpses_new(const struct catalog *catalog);

static inline void glimpses_offer(struct glimpses *glimpses, uint64_t elapsed,
                                  const struct process *process, uint64_t tid, uint32_t node)
{
    if (!glimpses->all)
        return;
    const uint64_t index = elapsed / glimpses->length, lot = mix64(elapsed + (tid << 40)) | 1;
    if (index < glimpses->count && lot > glimpses->all[index].lot)
        glimpses->all[index] = (struct glimpse){lot, process, (uint32_t)tid, node};
}

/* Adds one loader's to the profile's, and frees them. */
void glimpses_absorb(struct glimpses *whole, struct glimpses *part);
