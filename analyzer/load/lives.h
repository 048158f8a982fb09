/* The first and the last reading of each thread's clocks in one process image. */
#pragma once

#include "analyzer/load/catalog.h"
#include "common/format/thread_times_format.h"

struct reading {
    uint64_t number, occasion, flags, time, running, queued;
    uint64_t measured_waits; /* the length of all that -s and -i have measured so far */
};

struct life {
    struct reading first, last;
};

/* From a thread's number to its struct life. The caller frees the table. */
GHashTable *lives_in(const struct image *image);
