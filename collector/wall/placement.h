/* Where and how promptly the watcher's own thread runs.
 *
 * On a thread's own CPU, a wait of some microseconds is over before the watcher has woken. From any
 * other it is seen like a long one. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

struct placement {
    cpu_set_t allowed;
    uint64_t moved_at; /* 0 while it may run anywhere */
};

/* Both are for the calling thread. Whatever the system refuses is done without. */
void placement_begin(struct placement *placement);

/* After each round. It leaves its CPU if it has missed waits from there. */
void placement_review(struct placement *placement, bool has_missed_waits, uint64_t now);
