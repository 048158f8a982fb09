/* The main thread computes, sleeps for 0.6 s and computes again. Beside it, a worker waits 0.3 s
 * for a lock, and as many threads as the argument says wait for work that never comes. */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define PLANTED static __attribute__((noinline))

enum { SMALL_STACK = 1 << 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int no_work[2];
static volatile unsigned sink;

PLANTED void *await_work(void *unused)
{
    char byte;
    sink += (unsigned)read(no_work[0], &byte, 1);
    return unused;
}

PLANTED void *contend(void *unused)
{
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    return unused;
}

PLANTED void compute(void)
{
    for (const clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;)
        for (unsigned i = 0; i < 1000000; i++)
            sink += i;
}

PLANTED void rest(void)
{
    usleep(300000);
    pthread_mutex_unlock(&lock);
    usleep(300000);
    sink++;
}

int main(int count, char **arguments)
{
    pthread_t thread;
    pthread_attr_t small;
    if (pipe(no_work) || pthread_attr_init(&small) ||
        pthread_attr_setstacksize(&small, SMALL_STACK))
        return 1;
    for (int left = count > 1 ? atoi(arguments[1]) : 0; left > 0; left--)
        if (pthread_create(&thread, &small, await_work, NULL))
            return 1;
    compute();
    pthread_mutex_lock(&lock);
    if (pthread_create(&thread, NULL, contend, NULL))
        return 1;
    rest();
    pthread_join(thread, NULL);
    compute();
    return 0;
}
