/* Read-write locks, semaphores, barriers and joins. */
#include "collector/modules/waits/deadline.h"
#include "collector/modules/waits/originals.h"
#include "collector/modules/waits/wait.h"
#include "collector/runtime/thread.h"

#include <errno.h>
#include <semaphore.h>
#include <threads.h>

enum { WRITER_BIT = 2, READER_SHIFT = 3 }; /* of glibc's __readers */

enum access { READING, WRITING };

static bool take_at_once(pthread_rwlock_t *lock, enum access access)
{
    return waits_on.tries_rwlocks &&
           (access == READING ? REAL(pthread_rwlock_tryrdlock)
                              : REAL(pthread_rwlock_trywrlock))(lock) == 0;
}

static bool must_wait(const pthread_rwlock_t *lock, enum access access)
{
    if (waits_on.tries_rwlocks || !waits_on.locks)
        return waits_on.locks;
    const unsigned state = __atomic_load_n(&lock->__data.__readers, __ATOMIC_RELAXED);
    return state & WRITER_BIT || (access == WRITING && state >> READER_SHIFT);
}

#define ACQUIRE(access, may_try, function, arguments)                                             \
    const bool is_valid = (may_try);                                                              \
    if (is_valid && take_at_once(lock, access))                                                   \
        return 0;                                                                                 \
    if (!is_valid || !must_wait(lock, access))                                                    \
        return function arguments;                                                                \
    return WAIT_FOR_LOCK(LOCK_RWLOCK, lock,                                                       \
                         __atomic_load_n(&lock->__data.__cur_writer, __ATOMIC_RELAXED), function, \
                         arguments, result == 0 || result == ETIMEDOUT)

#define WRAP_RWLOCK(word, access)                                                                 \
    EXPORTED int pthread_rwlock_##word(pthread_rwlock_t *lock)                                    \
    {                                                                                             \
        ACQUIRE(access, true, REAL(pthread_rwlock_##word), (lock));                               \
    }                                                                                             \
    EXPORTED int pthread_rwlock_timed##word(pthread_rwlock_t *lock, const struct timespec *end)   \
    {                                                                                             \
        ACQUIRE(access, deadline_is_valid(CLOCK_REALTIME, end), REAL(pthread_rwlock_timed##word), \
                (lock, end));                                                                     \
    }                                                                                             \
    static int wrap_pthread_rwlock_clock##word(pthread_rwlock_t *lock, clockid_t clock,           \
                                               const struct timespec *end)                        \
    {                                                                                             \
        ACQUIRE(access, deadline_is_valid(clock, end), REAL_WRAPPED(pthread_rwlock_clock##word),  \
                (lock, clock, end));                                                              \
    }                                                                                             \
    EXPORT_MOVED(pthread_rwlock_clock##word, "GLIBC_2.30")

WRAP_RWLOCK(rdlock, READING);
WRAP_RWLOCK(wrlock, WRITING);

static bool decrement_at_once(sem_t *semaphore, bool is_cancellation_point)
{
    if (is_cancellation_point)
        REAL(pthread_testcancel)();
    const int saved = errno;
    const bool is_taken = REAL(sem_trywait)(semaphore) == 0;
    errno = saved;
    return is_taken;
}

#define DECREMENT(may_try, is_cancellation_point, function, arguments) \
    if (!waits_on.locks || !(may_try))                                 \
        return function arguments;                                     \
    if (decrement_at_once(semaphore, is_cancellation_point))           \
        return 0;                                                      \
    return WAIT_FOR_LOCK(LOCK_SEMAPHORE, semaphore, 0, function, arguments, true)

EXPORTED int sem_wait(sem_t *semaphore)
{
    DECREMENT(true, true, REAL(sem_wait), (semaphore));
}

EXPORTED int sem_timedwait(sem_t *semaphore, const struct timespec *deadline)
{
    DECREMENT(deadline_is_valid(CLOCK_REALTIME, deadline), true, REAL(sem_timedwait),
              (semaphore, deadline));
}

/* glibc acts on a cancellation here only if it has to wait. */
static int wrap_sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *deadline)
{
    DECREMENT(deadline_is_valid(clock, deadline), false, REAL_WRAPPED(sem_clockwait),
              (semaphore, clock, deadline));
}
EXPORT_MOVED(sem_clockwait, "GLIBC_2.30");

EXPORTED int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    /* glibc's serial thread is the last to arrive. */
    return WAIT_FOR_LOCK(LOCK_BARRIER, barrier, 0, REAL(pthread_barrier_wait), (barrier),
                         result == 0);
}

/* The kernel numbers a thread's clock ~tid << 3. */
static pid_t id_of(pthread_t handle)
{
    clockid_t clock = 0;
    return waits_on.locks && handle && REAL(pthread_getcpuclockid)(handle, &clock) == 0
               ? ~(clock >> 3)
               : 0;
}

#define JOIN(function, arguments) \
    WAIT_FOR_LOCK(LOCK_JOIN, NULL, id_of(handle), function, arguments, true)

EXPORTED int pthread_join(pthread_t handle, void **value)
{
    return JOIN(REAL(pthread_join), (handle, value));
}

EXPORTED int pthread_timedjoin_np(pthread_t handle, void **value, const struct timespec *deadline)
{
    return JOIN(REAL(pthread_timedjoin_np), (handle, value, deadline));
}

static int wrap_pthread_clockjoin_np(pthread_t handle, void **value, clockid_t clock,
                                     const struct timespec *deadline)
{
    return JOIN(REAL_WRAPPED(pthread_clockjoin_np), (handle, value, clock, deadline));
}
EXPORT_MOVED(pthread_clockjoin_np, "GLIBC_2.31");

EXPORTED int thrd_join(thrd_t handle, int *value)
{
    return JOIN(REAL(thrd_join), (handle, value));
}
