// Keeps 500 threads alive under a limit of 64 descriptors; the last computes and opens 40 files.
// flags: -O2 -g -pthread
// stack: last_worker > hot_many_threads
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 500, FILES = 40 };
static pthread_barrier_t barrier;

static double cpu_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

__attribute__((noinline)) void hot_many_threads(double seconds)
{
    double end = cpu_seconds() + seconds;
    while (cpu_seconds() < end)
        for (volatile int i = 0; i < 200000; i++) {
        }
}

static void *idler(void *arg)
{
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return arg;
}

void *last_worker(void *arg)
{
    int files[FILES];
    pthread_barrier_wait(&barrier);
    hot_many_threads(0.3);
    for (int i = 0; i < FILES; i++)
        if ((files[i] = open("/dev/null", O_RDONLY)) < 0)
            err(1, "opening file %d", i);
    for (int i = 0; i < FILES; i++)
        close(files[i]);
    pthread_barrier_wait(&barrier);
    return arg;
}

int main(void)
{
    pthread_t threads[THREADS];
    pthread_attr_t attr;
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}))
        err(1, "setrlimit");
    pthread_attr_init(&attr);
    pthread_attr_setstacksize(&attr, 256 * 1024);
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], &attr, i < THREADS - 1 ? idler : last_worker, NULL))
            errx(1, "thread %d was not created", i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    puts("ok");
    fflush(stdout);
}
