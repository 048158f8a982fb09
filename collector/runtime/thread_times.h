/* Records how long each thread has lived, run, and waited for a CPU; the rest it was blocked.
 *
 * The kernel keeps the sums, so a thread reads them only at its start and end. In case it is
 * killed, it also does so at a sample now and then. While it is blocked they do not change.
 * collect's watcher of blocked threads hears of the first and the last reading. */
#pragma once

#include "common/format/format.h"

#include <stdatomic.h>

struct thread;

struct thread_times {
    _Atomic uint64_t identity; /* number << 32 | thread ID, or 0 unless the thread is alive */
    uint64_t birth;            /* set by its creator; 0 for a thread that we did not see made */
    uint64_t next_reading;
    uint64_t first_wait; /* for a CPU */
    long first_sleeps;
    /* By -s or -i. collect reads it from outside, so as not to count that wait again. */
    volatile bool is_in_measured_wait;
};

/* These four are for the calling thread. */
void thread_times_before_fork(void);
void thread_times_begin(struct thread *thread);
void thread_times_end(struct thread *thread);
/* Call it once `next_reading` has come. */
void thread_times_update(struct thread *thread);

/* Before an exit or an exec, which ends every thread; and after an exec that has failed. */
void thread_times_end_all(enum end_reason reason);

/* In a forked child, for each state that it inherits. */
static inline void thread_times_forget(struct thread_times *times)
{
    times->identity = 0;
    times->birth = 0;
    times->is_in_measured_wait = false;
}
