/* Two threads take two mutexes in opposite orders. The first of them changes hands after the wait
 * for it has begun. 200 ms later the program does as its argument says: "hang" after creating the
 * file "stuck", "exit", "kill" itself, "crash", or exit from a "handler" in a waiting thread. */
#include "timing.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>

pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static atomic_int backward_id, forward_id, is_parked, has_first;

KEPT static void *backward(void *unused)
{
    pthread_mutex_lock(&second);
    backward_id = own_id();
    pthread_mutex_lock(&first);
    return unused;
}

KEPT static void *forward(void *unused)
{
    pthread_mutex_lock(&first);
    has_first = 1;
    forward_id = own_id();
    pthread_mutex_lock(&second);
    return unused;
}

/* Keeps a waiter from taking the mutex while it is free. */
static void park(int number)
{
    (void)number;
    is_parked = 1;
    while (!has_first)
        sched_yield();
    CHECK(write(STDERR_FILENO, "", 0) == 0);
    is_parked = 0;
}

static void await_value(const atomic_int *flag, int is_set)
{
    while (!*flag != !is_set)
        usleep(100);
}

int main(int count, char **arguments)
{
    CHECK(count == 2);
    signal(SIGUSR1, park);
    signal(SIGUSR2, _exit);
    pthread_mutex_lock(&first);
    const pthread_t waiter = start_thread(backward, NULL);
    await_value(&backward_id, 1);
    await_sleep_of(backward_id);
    pthread_kill(waiter, SIGUSR1);
    await_value(&is_parked, 1);
    pthread_mutex_unlock(&first);
    start_thread(forward, NULL);
    await_value(&forward_id, 1);
    await_value(&is_parked, 0);
    await_sleep_of(forward_id);
    usleep(200000);
    if (strcmp(arguments[1], "exit") == 0)
        return 0;
    if (strcmp(arguments[1], "kill") == 0)
        raise(SIGKILL);
    if (strcmp(arguments[1], "crash") == 0)
        raise(SIGSEGV);
    if (strcmp(arguments[1], "handler") == 0)
        pthread_kill(waiter, SIGUSR2);
    close(creat("stuck", 0600));
    return pthread_join(waiter, NULL);
}
