/* watched BUSY IDLE [trade]: so many threads do a fixed amount of work, beside so many that wait
 * for ever. With `trade`, the first two pass a byte back and forth instead.
 *
 * It prints how long the work took, and the CPU time that its parent has used meanwhile. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { MOST_BUSY = 1024, TRADES = 200000 };

static int pipes[2][2];

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void *rest(void *unused)
{
    pause();
    return unused;
}

static void *work(void *unused)
{
    uint64_t value = 3;
    for (long i = 0; i < 2500000000; i++) {
        value = value * value + 1;
        __asm__ volatile("" : "+r"(value));
    }
    return unused;
}

static void *trade(void *side)
{
    char byte = 0;
    for (int i = 0; i < TRADES; i++)
        if ((side && read(pipes[0][0], &byte, 1) != 1) || write(pipes[!!side][1], &byte, 1) != 1 ||
            (!side && read(pipes[1][0], &byte, 1) != 1))
            exit(1);
    return NULL;
}

int main(int count, char **arguments)
{
    const long busy = count > 2 ? strtol(arguments[1], NULL, 10) : 0;
    pthread_t threads[MOST_BUSY];
    pthread_attr_t small;
    clockid_t parent;
    if (busy < 1 || busy > MOST_BUSY || pthread_attr_init(&small) ||
        pthread_attr_setstacksize(&small, 1 << 18) || clock_getcpuclockid(getppid(), &parent) ||
        pipe(pipes[0]) || pipe(pipes[1]))
        return 1;
    for (long left = strtol(arguments[2], NULL, 10); left > 0; left--)
        if (pthread_create(threads, &small, rest, NULL))
            return 1;
    const double start = seconds(CLOCK_MONOTONIC), parent_start = seconds(parent);
    for (long i = 0; i < busy; i++)
        if (pthread_create(&threads[i], NULL, count > 3 ? trade : work, (void *)i))
            return 1;
    for (long i = 0; i < busy; i++)
        pthread_join(threads[i], NULL);
    printf("%f %f\n", seconds(CLOCK_MONOTONIC) - start, seconds(parent) - parent_start);
    return 0;
}
