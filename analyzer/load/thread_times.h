/* Divides each thread's life into running, waiting for a CPU and blocked, from the readings of its
 * clocks. These cover its whole life, whatever was paused or filtered. All in nanoseconds. */
#pragma once

#include "analyzer/load/profile.h"

/* From the best to the worst. */
enum timing {
    TIMING_MEASURED,
    TIMING_BRIEF,     /* so a wait for a CPU after its first counts as blocked */
    TIMING_ESTIMATED, /* it was killed, so its last moments are told from its samples */
    TIMING_PARTIAL,   /* its end is not known, so this goes up to its last reading */
    TIMINGS
};

extern const char *const timing_names[TIMINGS];

/* Zero is an empty span. `running` and `queued` together never exceed `elapsed`. */
struct thread_times {
    uint64_t elapsed, running, queued;
    bool lacks_running, lacks_queued; /* then that part is too small, and blocked too large */
    bool is_from_outside;             /* some of it */
    enum timing timing;
};

/* From the struct thread_totals of each of the profile's threads that has readings, to its struct
 * thread_times. The caller frees the table. */
GHashTable *thread_times_of(const struct profile *profile);

void thread_times_add(struct thread_times *sum, const struct thread_times *part);

static inline uint64_t thread_times_blocked(const struct thread_times *times)
{
    return times->elapsed - times->running - times->queued;
}
