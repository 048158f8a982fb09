/* Measures the time inside collect's signal handler, on any program.
 *
 *     cc -O2 -D_GNU_SOURCE -shared -fPIC -Wl,-z,now handler_time.c -o handler_time.so
 *     collect env LD_PRELOAD=$PWD/handler_time.so HANDLER_TIME_LOG=$PWD/log PROGRAM ARGUMENTS...
 *
 * Each process that calls exit appends a line to the log: "SAMPLES TICKS NANOSECONDS", the signals
 * of the perf clock, those of the system-time timer, and the time in the handler for both. The mean
 * per sample is the sum of the third column over the sum of the first.
 *
 * The library puts a stopwatch between the kernel and the handler, so page faults, system calls and
 * waits in the handler all count, and the signal's delivery does not. The experiment's own
 * <Profiler-overhead> cannot tell this: it sees only handlers that outlast a period. A program that
 * sets its own action for SIGURG removes the stopwatch.
 */
#include "../../common/base/sys.h" /* the runtime wraps libc's syscall too */

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

typedef void handler_function(int, siginfo_t *, void *);

/* As the system call takes it: sigaction itself shows only the program's own handler. */
struct kernel_action {
    handler_function *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static handler_function *timed_handler;
static _Atomic uint64_t samples, ticks, nanoseconds;

static uint64_t now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (uint64_t)t.tv_sec * 1000000000 + (uint64_t)t.tv_nsec;
}

static void stopwatch(int number, siginfo_t *info, void *context)
{
    ++*(info->si_code == SI_TIMER ? &ticks : &samples);
    const uint64_t start = now();
    timed_handler(number, info, context);
    nanoseconds += now() - start;
}

static void reset(void)
{
    samples = ticks = nanoseconds = 0;
}

__attribute__((constructor)) static void install(void)
{
    struct kernel_action action = {0};
    SYS(SYS_rt_sigaction, SIGURG, NULL, &action, sizeof action.mask);
    if (!(action.flags & SA_SIGINFO))
        return;
    timed_handler = action.handler;
    action.handler = stopwatch;
    SYS(SYS_rt_sigaction, SIGURG, &action, NULL, sizeof action.mask);
    pthread_atfork(NULL, NULL, reset);
}

__attribute__((destructor)) static void report(void)
{
    const char *path = getenv("HANDLER_TIME_LOG");
    const int fd = path && timed_handler ? open(path, O_WRONLY | O_CREAT | O_APPEND, 0666) : -1;
    if (fd < 0)
        return;
    dprintf(fd, "%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", (uint64_t)samples, (uint64_t)ticks,
            (uint64_t)nanoseconds);
    close(fd);
}
