/* Gives an empty signal handler to each thread of any program, and of those that it executes.
 *
 *     cc -O2 -D_GNU_SOURCE -shared -fPIC empty_handler.c -o empty_handler.so
 *     LD_PRELOAD=$PWD/empty_handler.so EMPTY_HANDLER_PERIOD_US=1000 PROGRAM ARGUMENTS...
 */
#include "empty_handler.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

struct thread_start {
    void *(*routine)(void *);
    void *argument;
};

static uint64_t period_ns;

static void close_clock(void *fd)
{
    close(*(int *)fd);
}

static void *run_with_clock(void *allocated)
{
    const struct thread_start start = *(struct thread_start *)allocated;
    free(allocated);
    void *result;
    int fd = start_empty_handler(period_ns);
    pthread_cleanup_push(close_clock, &fd);
    result = start.routine(start.argument);
    pthread_cleanup_pop(1);
    return result;
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
                   void *argument)
{
    __typeof__(pthread_create) *create = dlsym(RTLD_NEXT, "pthread_create");
    struct thread_start *start = malloc(sizeof *start);
    if (!start)
        return EAGAIN;
    *start = (struct thread_start){routine, argument};
    const int error = create(thread, attributes, run_with_clock, start);
    if (error)
        free(start);
    return error;
}

__attribute__((constructor)) static void start_main_thread(void)
{
    const char *period_us = getenv("EMPTY_HANDLER_PERIOD_US");
    period_ns = 1000 * (period_us ? strtoull(period_us, NULL, 10) : 1000);
    start_empty_handler(period_ns);
}
