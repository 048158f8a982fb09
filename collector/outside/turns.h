/* When the two events of a source hand over to each other.
 *
 * A sample that falls due as its thread goes to sleep is taken just after it wakes, and the next
 * few then fall at fixed points of its loop. So turns are brief while some thread keeps sleeping.
 */
#pragma once

#include <stdint.h>

enum { PACED_THREADS = 64 };

/* A new one is zero but for its period. */
struct turns {
    uint64_t clock_period; /* 0 without a clock */
    uint64_t next_time;
    uint64_t brief_until;
    struct pace {
        uint32_t tid;
        uint64_t time;
        double gap; /* between its samples of late, in periods */
    } paces[PACED_THREADS];
};

void turns_see_clock_sample(struct turns *turns, uint32_t tid, uint64_t time, uint64_t period);

/* Sets `next_time`, after a change of turns that took `cost` of our CPU time. */
void turns_plan(struct turns *turns, uint64_t now, uint64_t cost);
