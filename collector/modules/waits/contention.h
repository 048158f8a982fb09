/* Which mutexes have waiters, and how long those have waited since the last release, so that a
 * release can be blamed for the waiting that it ends. Lock-free. While two contended mutexes share
 * a slot, the later one goes without. */
#pragma once

#include "collector/runtime/runtime.h"

enum { CONTENTION_BITS = 11 };

struct contention {
    const void *_Atomic mutex;
    /* The low 16 bits count the waiters. The rest, plus that count times the present time, is the
     * waiting that nobody has been blamed for. 0 without waiters. */
    _Atomic uint64_t account;
};

extern struct contention contentions[1 << CONTENTION_BITS];

static inline struct contention *contention_slot(const void *mutex)
{
    return &contentions[(uintptr_t)mutex * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CONTENTION_BITS)];
}

/* NULL if the mutex has no waiters. */
static inline struct contention *contention_of(const void *mutex)
{
    struct contention *slot = contention_slot(mutex);
    return __builtin_expect(slot->account != 0, false) && slot->mutex == mutex ? slot : NULL;
}

/* Counts a waiter. Returns what to leave, or NULL. */
struct contention *contention_join(const void *mutex, uint64_t now);
void contention_leave(struct contention *contention, uint64_t now);

/* Takes the waiting that has built up, in nanoseconds. */
uint64_t contention_settle(struct contention *contention, uint64_t now);

void contention_after_fork(void);

/* A waiter names the thread that held its mutex when it began. So a thread that takes a mutex over
 * the heads of waiters says so itself, whenever it waits, until it gives the mutex up. These are
 * the tags of the latest such mutexes, the last in the lowest bits. */
extern THREAD_LOCAL uint64_t overtaken_tags;
void overtaking_begin(const void *mutex);
void overtaking_end(const void *mutex);
