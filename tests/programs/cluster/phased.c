/* phased MS: two threads, and a hundred changes between two phases, in MS milliseconds each. */
#include <pthread.h>
#include <stacktally.h>
#include <stdlib.h>
#include <time.h>

static double duration;

__attribute__((noinline)) static void spin_until(double ms)
{
    struct timespec now = {0};
    while ((double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6 < ms) {
        for (volatile int i = 0; i < 50000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    }
}

static void *help(void *unused)
{
    spin_until(duration);
    return unused;
}

int main(int count, char **arguments)
{
    duration = count > 1 ? atof(arguments[1]) : 0;
    pthread_t helper;
    pthread_create(&helper, NULL, help, NULL);
    for (int i = 1; i <= 100; i++) {
        stacktally_phase(i % 2 ? "odd" : "even");
        spin_until(duration * i / 100);
    }
    return pthread_join(helper, NULL);
}
