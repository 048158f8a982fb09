/* One thread waits in each construct while the other works. A comment names each line that a test
 * looks for. The waiter must spin: OMP_WAIT_POLICY=active. */
#include "spin.h"

#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>

enum { WAIT_MS = 40 };

static omp_lock_t lock;
static clockid_t waiter_clock;
static atomic_int has_waiter, is_held;

static double waiter_milliseconds(void)
{
    struct timespec now;
    clock_gettime(waiter_clock, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void be_waiter(void)
{
    while (!is_held)
        continue;
    pthread_getcpuclockid(pthread_self(), &waiter_clock);
    has_waiter = 1;
}

/* Until the waiter has spun for long enough, or clearly sleeps. */
FRAME static void hold(void)
{
    is_held = 1;
    while (!has_waiter)
        continue;
    const double end = waiter_milliseconds() + WAIT_MS;
    for (int i = 0; i < 50 * WAIT_MS && waiter_milliseconds() < end; i++)
        spin(1);
    has_waiter = is_held = 0;
}

static void hold_or_wait(int index)
{
    if (index)
        be_waiter();
    else
        hold();
}

FRAME void unbalanced(void)
{
#pragma omp parallel for num_threads(2) schedule(static) /* unbalanced */
    for (int i = 0; i < 2; i++)
        hold_or_wait(i);
    KEEP_FRAME();
}

FRAME void worksharing(void)
{
#pragma omp parallel num_threads(2)
    {
#pragma omp for schedule(static) /* worksharing */
        for (int i = 0; i < 2; i++)
            hold_or_wait(i);
        spin(0);
    }
    KEEP_FRAME();
}

FRAME void explicit(void)
{
#pragma omp parallel num_threads(2)
    {
        hold_or_wait(1 - omp_get_thread_num());
#pragma omp barrier /* explicit */
        KEEP_FRAME();
    }
    KEEP_FRAME();
}

FRAME void critical(void)
{
#pragma omp parallel num_threads(2)
    {
        const int number = omp_get_thread_num();
        if (number)
            be_waiter();
#pragma omp critical /* critical */
        if (!number)
            hold();
    }
    KEEP_FRAME();
}

/* A tail call, which leaves no frame. */
FRAME void acquire(void)
{
    omp_set_lock(&lock); /* acquire */
}

FRAME void locked(void)
{
#pragma omp parallel num_threads(2)
    {
        const int number = omp_get_thread_num();
        if (number)
            be_waiter();
        acquire();
        if (!number)
            hold();
        omp_unset_lock(&lock);
    }
    KEEP_FRAME();
}

FRAME void ordered(void)
{
#pragma omp parallel for num_threads(2) ordered schedule(static, 1)
    for (int i = 0; i < 2; i++) {
        if (i)
            be_waiter();
#pragma omp ordered /* ordered */
        if (!i)
            hold();
    }
    KEEP_FRAME();
}

/* gcc calls these around an update that no instruction can make. libomp has them too. */
void GOMP_atomic_start(void), GOMP_atomic_end(void);

FRAME void atomic(void)
{
#pragma omp parallel num_threads(2)
    {
        const int number = omp_get_thread_num();
        if (number)
            be_waiter();
        GOMP_atomic_start(); /* atomic */
        if (!number)
            hold();
        GOMP_atomic_end();
    }
    KEEP_FRAME();
}

/* The worker stays the waiter after its region. */
FRAME void alone(void)
{
    is_held = 1;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num())
        be_waiter();
    hold();
    KEEP_FRAME();
}

int main(void)
{
    omp_init_lock(&lock);
    unbalanced();
    worksharing();
    explicit();
    critical();
    locked();
    ordered();
    atomic();
    alone();
    return 0;
}
