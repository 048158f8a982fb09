/* What the waits that -s and -i have measured in one thread add to its wall.
 *
 * The watcher writes no samples of those, only its totals by the *caller*: the frame that has
 * called the wrapper. They say which system call that was, and what it waited for. They also show
 * where the measured time is too long, because it includes the wait for a CPU after each call, and
 * for locks the call's own CPU time. wall has those elsewhere. */
#pragma once

#include "analyzer/input/block_reader.h"

struct measured_place {
    uint64_t detail; /* that the watcher mostly saw; if none, AWAITS_DEVICE without a system call */
    double share;    /* of the measured time, in which the thread was blocked */
};

/* Zero is an empty one. */
struct measured_waits {
    GHashTable *by_caller;
    uint64_t unmeasured; /* what the watcher saw of other waits */
};

void measured_waits_clear(struct measured_waits *waits);

/* One of the watcher's totals, whose caller, `frame`, is 0 for waits that were not measured. */
void measured_waits_add_watched(struct measured_waits *waits, uint64_t frame, uint64_t detail,
                                uint64_t length);

/* The wait that `reader` has just read. */
void measured_waits_add(struct measured_waits *waits, const struct block_reader *reader,
                        uint64_t length);

/* Call it after those. `blocked` is the thread's total, or UINT64_MAX if that is not known. */
void measured_waits_settle(struct measured_waits *waits, uint64_t blocked);

struct measured_place measured_place_of(const struct measured_waits *waits,
                                        const struct block_reader *reader);
