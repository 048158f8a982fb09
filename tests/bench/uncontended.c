/* Prints the nanoseconds of CPU time that it takes to lock and unlock a mutex that nobody else
 * wants. With an argument it first makes a thread, after which glibc uses atomic instructions. */
#include <pthread.h>
#include <stdio.h>
#include <time.h>

enum { PAIRS = 20000000 };

static void *do_nothing(void *unused)
{
    return unused;
}

static double nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int count, char **arguments)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_t thread;
    (void)arguments;
    if (count > 1 &&
        (pthread_create(&thread, NULL, do_nothing, NULL) || pthread_join(thread, NULL)))
        return 1;
    const double start = nanoseconds();
    for (int i = 0; i < PAIRS; i++)
        if (pthread_mutex_lock(&mutex) || pthread_mutex_unlock(&mutex))
            return 1;
    printf("%f\n", (nanoseconds() - start) / PAIRS);
    return 0;
}
