/* Tells how long a call kept the calling thread blocked: its elapsed time less its CPU time, or
 * nothing if the thread never gave up the processor of its own accord. So a read from the page
 * cache is no wait, even if it was preempted.
 *
 * The kernel's figures cost a system call each, so calls in quick succession share a reading. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct reading {
    uint64_t time, cpu_time, switches;
};

/* Whether the thread has a reading that a call at `now` can share. */
bool blocking_is_in_burst(uint64_t now);

/* Before the call. Returns the time again. */
uint64_t blocking_prepare(struct reading *before, uint64_t now);

/* After a call that took `elapsed` nanoseconds. */
uint64_t blocking_measure(const struct reading *before, uint64_t elapsed);

/* After a wait that was not measured here. */
void blocking_forget(void);
