/* What the programs that wait share. Each times its own waits, and prints them as JSON. */
#pragma once

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, optimize("no-optimize-sibling-calls")))
#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()))

static inline double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline double seconds(void)
{
    return seconds_on(CLOCK_MONOTONIC);
}

static inline struct timespec in_milliseconds(clockid_t clock, long milliseconds)
{
    struct timespec time;
    clock_gettime(clock, &time);
    time.tv_nsec += milliseconds * 1000000;
    time.tv_sec += time.tv_nsec / 1000000000;
    time.tv_nsec %= 1000000000;
    return time;
}

#define TIMED(function)                                                                  \
    do {                                                                                 \
        const double start = seconds();                                                  \
        function();                                                                      \
        printf("{\"name\": \"%s\", \"seconds\": %.9f}\n", #function, seconds() - start); \
    } while (0)

static inline pid_t own_id(void)
{
    return (pid_t)syscall(SYS_gettid);
}

/* Until that thread has been found asleep three times running, so that a planted wait is whole on a
 * loaded machine too. */
static inline void await_sleep_of(pid_t thread)
{
    char path[64], line[512];
    snprintf(path, sizeof path, "/proc/%d/stat", thread);
    for (int times = 0; times < 3; usleep(200)) {
        FILE *file = fopen(path, "r");
        CHECK(file && fgets(line, sizeof line, file));
        fclose(file);
        times = strrchr(line, ')')[2] == 'S' ? times + 1 : 0;
    }
}

static inline pthread_t start_thread(void *(*routine)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, routine, argument) == 0);
    return thread;
}
