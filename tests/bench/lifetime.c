/* Notes when a program starts and ends, in the same way under every profiler.
 *
 *     cc -O2 -D_GNU_SOURCE -shared -fPIC lifetime.c -o lifetime.so
 *     LD_PRELOAD=$PWD/lifetime.so LIFETIME_PROGRAM=NAME LIFETIME_LOG=$PWD/log PROFILER NAME...
 *
 * The process of that name writes "START END CPU" to the log: two readings of CLOCK_MONOTONIC, and
 * the CPU time that it and its children used between them, all in nanoseconds. The
 * end is its main thread's call of exit. That runs thread-local destructors before anything else,
 * so whatever a profiler does in atexit handlers and destructors comes after the end.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

int __cxa_thread_atexit_impl(void (*destructor)(void *), void *argument, void *owner);

static int64_t start, cpu_at_start;

static int64_t now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * INT64_C(1000000000) + t.tv_nsec;
}

static int64_t cpu_time_of(int who)
{
    struct rusage used;
    getrusage(who, &used);
    return (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * INT64_C(1000000000) +
           (used.ru_utime.tv_usec + used.ru_stime.tv_usec) * 1000;
}

static int64_t cpu_time(void)
{
    return cpu_time_of(RUSAGE_SELF) + cpu_time_of(RUSAGE_CHILDREN);
}

static void note_end(void *log)
{
    const int64_t end = now(), cpu = cpu_time() - cpu_at_start;
    const int fd = open(log, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    if (fd < 0)
        return;
    dprintf(fd, "%" PRId64 " %" PRId64 " %" PRId64 "\n", start, end, cpu);
    close(fd);
}

__attribute__((constructor)) static void note_start(void)
{
    const char *program = getenv("LIFETIME_PROGRAM");
    char *log = getenv("LIFETIME_LOG");
    if (!program || !log || strcmp(program, program_invocation_short_name) != 0)
        return;
    __cxa_thread_atexit_impl(note_end, log, &start);
    cpu_at_start = cpu_time();
    start = now();
}
