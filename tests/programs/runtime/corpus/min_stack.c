// Computes in threads whose PTHREAD_STACK_MIN stacks are already half full.
// flags: -O2 -g -pthread -Wl,-z,now
// stack: worker > hot_min_stack
#define _GNU_SOURCE
#include <err.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>

static double cpu_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

__attribute__((noinline)) void hot_min_stack(double seconds)
{
    double end = cpu_seconds() + seconds;
    while (cpu_seconds() < end)
        for (volatile int i = 0; i < 200000; i++) {
        }
}

void *worker(void *arg)
{
    size_t size = PTHREAD_STACK_MIN / 2;
    volatile unsigned char buffer[size];
    for (size_t i = 0; i < size; i++)
        buffer[i] = i % 251;
    hot_min_stack(0.15);
    for (size_t i = 0; i < size; i++)
        if (buffer[i] != i % 251)
            return NULL;
    return arg;
}

int main(void)
{
    pthread_t threads[2];
    pthread_attr_t attr;
    pthread_attr_init(&attr);
    if (pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN))
        errx(1, "the stack size was refused");
    for (int i = 0; i < 2; i++)
        if (pthread_create(&threads[i], &attr, worker, threads))
            errx(1, "pthread_create failed");
    for (int i = 0; i < 2; i++) {
        void *intact;
        if (pthread_join(threads[i], &intact) || !intact)
            errx(1, "a thread's buffer was overwritten");
    }
    puts("ok");
    fflush(stdout);
}
