/* Measures what creating and joining a thread costs.
 *
 *     cc -O2 -D_GNU_SOURCE -pthread threads.c -o threads
 *     ./threads COUNT                 bare
 *     PROFILER ./threads COUNT
 *     ./threads COUNT floor           each thread opens and closes what collect's threads must: a
 *                                     perf clock that signals it, a ring, and a POSIX CPU timer
 *
 * It runs COUNT empty threads one after another, and prints "COUNT threads, median M us, mean M
 * us". In floor mode the main thread holds the same three throughout, as it does under collect: the
 * kernel takes milliseconds over the first perf event and the last.
 */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { PERIOD_NS = 1000000, RING_PAGES = 2 };

struct sources {
    int fd;
    void *ring;
    size_t ring_size;
    timer_t timer;
};

static void require(bool is_done, const char *what)
{
    if (!is_done) {
        perror(what);
        exit(1);
    }
}

static int64_t now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * INT64_C(1000000000) + t.tv_nsec;
}

static struct sources open_sources(void)
{
    struct perf_event_attr clock = {.size = sizeof clock,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .sample_period = PERIOD_NS,
                                    .exclude_kernel = 1};
    const struct f_owner_ex owner = {F_OWNER_TID, gettid()};
    struct sources sources = {.fd = (int)syscall(SYS_perf_event_open, &clock, 0, -1, -1, 0),
                              .ring_size = RING_PAGES * (size_t)getpagesize()};
    require(sources.fd >= 0 && !fcntl(sources.fd, F_SETOWN_EX, &owner) &&
                !fcntl(sources.fd, F_SETSIG, SIGURG) && !fcntl(sources.fd, F_SETFL, O_ASYNC),
            "task clock");
    sources.ring = mmap(NULL, sources.ring_size, PROT_READ | PROT_WRITE, MAP_SHARED, sources.fd, 0);
    require(sources.ring != MAP_FAILED, "ring");

    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGURG, ._sigev_un._tid = owner.pid};
    const struct itimerspec interval = {{0, PERIOD_NS}, {0, PERIOD_NS}};
    require(!timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &sources.timer) &&
                !timer_settime(sources.timer, 0, &interval, NULL),
            "timer");
    return sources;
}

static void *do_nothing(void *unused)
{
    return unused;
}

static void *open_and_close(void *unused)
{
    const struct sources sources = open_sources();
    timer_delete(sources.timer);
    munmap(sources.ring, sources.ring_size);
    close(sources.fd);
    return unused;
}

static int ascending(const void *a, const void *b)
{
    const int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

int main(int argc, char **argv)
{
    const size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 2000;
    const bool is_floor = argc > 2 && strcmp(argv[2], "floor") == 0;
    int64_t *times = count ? calloc(count, sizeof *times) : NULL, total = 0;
    require(times, "count");
    if (is_floor)
        open_sources();
    for (size_t i = 0; i < count; i++) {
        const int64_t start = now();
        pthread_t thread;
        require(!pthread_create(&thread, NULL, is_floor ? open_and_close : do_nothing, NULL) &&
                    !pthread_join(thread, NULL),
                "thread");
        total += times[i] = now() - start;
    }
    qsort(times, count, sizeof *times, ascending);
    const int64_t median = times[count / 2];
    printf("%zu threads, median %.2f us, mean %.2f us\n", count, (double)median / 1e3,
           (double)total / (double)count / 1e3);
    free(times);
    return 0;
}
