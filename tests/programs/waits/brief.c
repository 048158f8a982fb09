/* Makes so many short waits of each kind, from two stacks in the ratio of one to three, and adds
 * them up itself: elapsed time for the semaphore, and that less CPU time for the sleeps. */
#include "timing.h"

#include <semaphore.h>
#include <sys/prctl.h>

static sem_t empty;

static void time_out(void)
{
    const struct timespec soon = in_milliseconds(CLOCK_REALTIME, 0);
    CHECK(sem_timedwait(&empty, &(struct timespec){soon.tv_sec, soon.tv_nsec < 999990000
                                                                    ? soon.tv_nsec + 10000
                                                                    : soon.tv_nsec}));
}

#define WAITER(name, call)      \
    KEPT static void name(void) \
    {                           \
        call;                   \
        __asm__("# " #name);    \
    }
WAITER(sync_rare, time_out())
WAITER(sync_frequent, time_out())
WAITER(io_rare, usleep(20))
WAITER(io_frequent, usleep(20))

static void run(const char *kind, void (*rare)(void), void (*frequent)(void), long count)
{
    const double start = seconds(), cpu_start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    for (long i = 0; i < count; i++)
        (i % 4 ? frequent : rare)();
    printf("{\"name\": \"%s\", \"seconds\": %.9f, \"cpu\": %.9f}\n", kind, seconds() - start,
           seconds_on(CLOCK_THREAD_CPUTIME_ID) - cpu_start);
}

int main(int count, char **arguments)
{
    CHECK(count == 2);
    prctl(PR_SET_TIMERSLACK, 1);
    sem_init(&empty, 0, 0);
    run("sync", sync_rare, sync_frequent, atol(arguments[1]));
    run("io", io_rare, io_frequent, atol(arguments[1]));
    return 0;
}
