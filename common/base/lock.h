/* A mutex that a signal handler may take. That is safe because every holder has all signals
 * blocked and runs only our code, so it can be neither interrupted nor cancelled. */
#pragma once

#include "common/base/sys.h"

#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>

struct lock {
    atomic_int state; /* 0 free, 1 held, 2 held and awaited */
};

static inline void lock_take(struct lock *lock)
{
    int expected = 0;
    if (atomic_compare_exchange_strong(&lock->state, &expected, 1))
        return;
    while (atomic_exchange(&lock->state, 2))
        SYS(SYS_futex, &lock->state, FUTEX_WAIT_PRIVATE, 2);
}

static inline void lock_release(struct lock *lock)
{
    if (atomic_exchange(&lock->state, 0) == 2)
        SYS(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
}

/* Returns the mask for signals_restore. */
static inline uint64_t signals_block_all(void)
{
    const uint64_t all = UINT64_MAX;
    uint64_t previous = 0;
    SYS(SYS_rt_sigprocmask, SIG_SETMASK, &all, &previous, sizeof all);
    return previous;
}

static inline void signals_restore(uint64_t mask)
{
    SYS(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}
