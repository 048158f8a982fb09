/* Work that is measured in the thread's own CPU time, so that a loaded machine gives the same
 * profile. */
#pragma once

#include <time.h>

static inline double cpu_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static __attribute__((noinline, unused)) void spin(int milliseconds)
{
    const double end = cpu_milliseconds() + milliseconds;
    while (cpu_milliseconds() < end)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

/* After a call, keeps it from being a tail call. */
#define KEEP_FRAME() __asm__ volatile("")
#define FRAME __attribute__((noinline))
