// Spreads its work over 2000 threads that each compute for 150 microseconds.
// flags: -O2 -g -pthread
// stack: worker > hot_short_threads
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>

enum { THREADS = 2000, BATCH = 20 };

static double cpu_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

__attribute__((noinline)) void hot_short_threads(double seconds)
{
    double end = cpu_seconds() + seconds;
    while (cpu_seconds() < end)
        for (volatile int i = 0; i < 10000; i++) {
        }
}

void *worker(void *arg)
{
    hot_short_threads(0.3 / THREADS);
    return arg;
}

int main(void)
{
    for (int started = 0; started < THREADS; started += BATCH) {
        pthread_t threads[BATCH];
        char tokens[BATCH];
        for (int i = 0; i < BATCH; i++)
            if (pthread_create(&threads[i], NULL, worker, &tokens[i]))
                errx(1, "thread %d was not created", started + i);
        for (int i = 0; i < BATCH; i++) {
            void *result;
            if (pthread_join(threads[i], &result) || result != &tokens[i])
                errx(1, "thread %d returned the wrong value", started + i);
        }
    }
    puts("ok");
    fflush(stdout);
}
