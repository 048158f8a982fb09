/* The first and the last reading of each thread's clocks in one process image. */
#pragma once

#include "analyzer/load/catalog.h"
#include "common/format/thread_times_format.h"

struct reading {
    uint64_t number, occasion, flags, time, running, queued;
};

struct life {
    struct reading first, last;
};

/* From a thread's number to its struct life. The caller frees the table. */
GHashTable *lives_in(const struct image *image);

/* Too much, if the time for which it waited for a CPU is not known. */
static inline uint64_t life_blocked(const struct life *life)
{
    const struct reading *first = &life->first, *last = &life->last;
    return excess(excess(last->time, first->time),
                  excess(last->running, first->running) + excess(last->queued, first->queued));
}
