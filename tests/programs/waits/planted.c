/* Waits 300 ms on a mutex, 200 ms on a pipe and 100 ms asleep. */
#include "timing.h"

#include <stdatomic.h>

struct {
    long balance;
    pthread_mutex_t guard;
} account = {0, PTHREAD_MUTEX_INITIALIZER};
static atomic_int stage;
static int ends[2];

static void reach(int wanted)
{
    while (stage < wanted)
        usleep(100);
}

KEPT static void hold_account(void)
{
    pthread_mutex_lock(&account.guard);
    stage = 1;
    reach(2);
    await_sleep_of(getpid());
    usleep(300000);
    pthread_mutex_unlock(&account.guard);
}

static void *helper(void *unused)
{
    hold_account();
    reach(3);
    await_sleep_of(getpid());
    usleep(200000);
    CHECK(write(ends[1], "hello", 5) == 5);
    return unused;
}

KEPT static void on_mutex(void)
{
    stage = 2;
    pthread_mutex_lock(&account.guard);
    pthread_mutex_unlock(&account.guard);
}

KEPT static void on_pipe(void)
{
    char text[8];
    stage = 3;
    CHECK(read(ends[0], text, sizeof text) == 5);
}

KEPT static void asleep(void)
{
    usleep(100000);
}

KEPT static void uncontended(void)
{
    for (int i = 0; i < 100000; i++) {
        pthread_mutex_lock(&account.guard);
        pthread_mutex_unlock(&account.guard);
    }
}

int main(void)
{
    CHECK(pipe(ends) == 0);
    const pthread_t other = start_thread(helper, NULL);
    reach(1);
    TIMED(on_mutex);
    TIMED(on_pipe);
    TIMED(asleep);
    pthread_join(other, NULL);
    uncontended();
    return 0;
}
