/* Alternates between work and three short sleeps of different lengths, and prints for how long it
 * was blocked in each. All three sleep at one address with one stack pointer. The argument is the
 * number of rounds. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define PLANTED static __attribute__((noinline))

static int schedstat;

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double queued_so_far(void)
{
    char text[100] = "", *rest;
    if (pread(schedstat, text, sizeof text - 1, 0) < 0)
        exit(1);
    strtod(text, &rest);
    return strtod(rest, NULL) / 1e9;
}

/* A thread is often preempted just as it reads a clock. */
static double blocked_so_far(void)
{
    for (;;) {
        const double queued = queued_so_far(),
                     rest = seconds(CLOCK_MONOTONIC) - seconds(CLOCK_THREAD_CPUTIME_ID);
        if (queued == queued_so_far())
            return rest - queued;
    }
}

PLANTED double doze(long nanoseconds)
{
    const double before = blocked_so_far();
    nanosleep(&(struct timespec){0, nanoseconds}, NULL);
    return blocked_so_far() - before;
}

PLANTED void first(double *sum)
{
    *sum += doze(40000);
}

PLANTED void second(double *sum)
{
    *sum += doze(100000);
}

PLANTED void third(double *sum)
{
    *sum += doze(260000);
}

int main(int count, char **arguments)
{
    double sums[3] = {0};
    schedstat = open("/proc/thread-self/schedstat", O_RDONLY);
    prctl(PR_SET_TIMERSLACK, 1);
    for (long left = count > 1 ? strtol(arguments[1], NULL, 10) : 0; left; left--) {
        for (const double start = seconds(CLOCK_MONOTONIC);
             seconds(CLOCK_MONOTONIC) < start + 1e-4;)
            continue;
        first(&sums[0]);
        second(&sums[1]);
        third(&sums[2]);
    }
    printf("first %f\nsecond %f\nthird %f\n", sums[0], sums[1], sums[2]);
    return 0;
}
