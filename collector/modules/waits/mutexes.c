/* Mutexes and condition variables, POSIX's and C11's. */
#include "collector/modules/waits/deadline.h"
#include "collector/modules/waits/originals.h"
#include "collector/modules/waits/wait.h"

#include <errno.h>
#include <pthread.h>
#include <threads.h>

/* Bits of glibc's __kind, for robust mutexes and the two priority protocols. A try is not the same
 * as a lock for these: it can leave an unrecoverable mutex locked, and changes priorities. */
enum { SPECIAL_KINDS = 16 | 32 | 64 };

static inline int taken(const pthread_mutex_t *mutex, int result)
{
    if (contention_of(mutex) && (result == 0 || result == EOWNERDEAD))
        overtaking_begin(mutex);
    return result;
}

static inline bool may_try(const pthread_mutex_t *mutex)
{
    return waits_on.tries_mutexes && !(mutex->__data.__kind & SPECIAL_KINDS);
}

static inline bool take_at_once(pthread_mutex_t *mutex)
{
    return __builtin_expect(may_try(mutex) && REAL(pthread_mutex_trylock)(mutex) == 0, true);
}

/* After take_at_once. The lock word alone does not tell, since it also holds a priority ceiling. */
static bool must_wait(const pthread_mutex_t *mutex)
{
    return may_try(mutex) ||
           (waits_on.locks && __atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED) &&
            __atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED));
}

static bool has_waited(const pthread_mutex_t *mutex, int result, int timed_out)
{
    const bool was_ours = result == 0 && mutex->__data.__count > 1; /* a recursive one */
    return result == timed_out || result == EOWNERDEAD || (result == 0 && !was_ours);
}

/* The function returns 0 when it has the mutex, and `timed_out` when it gave up. */
#define AWAIT_MUTEX(mutex, function, arguments, timed_out)    \
    if (!must_wait(mutex))                                    \
        return taken(mutex, function arguments);              \
    struct wait wait;                                         \
    wait_for_mutex(&wait, function, mutex);                   \
    const int result = function arguments;                    \
    wait_end_if(&wait, has_waited(mutex, result, timed_out)); \
    return taken(mutex, result)

#define ACQUIRE(mutex, function, arguments, timed_out) \
    if (take_at_once(mutex))                           \
        return taken(mutex, 0);                        \
    AWAIT_MUTEX(mutex, function, arguments, timed_out)

/* Apart, so that the uncontended call sets up no frame for it. */
static __attribute__((noinline)) int lock_slowly(pthread_mutex_t *mutex)
{
    AWAIT_MUTEX(mutex, REAL(pthread_mutex_lock), (mutex), ETIMEDOUT);
}

EXPORTED int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    return take_at_once(mutex) ? taken(mutex, 0) : lock_slowly(mutex);
}

EXPORTED int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *deadline)
{
    ACQUIRE(mutex, REAL(pthread_mutex_timedlock), (mutex, deadline), ETIMEDOUT);
}

static int wrap_pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                                        const struct timespec *deadline)
{
    if (!deadline_is_valid(clock, deadline))
        return REAL_WRAPPED(pthread_mutex_clocklock)(mutex, clock, deadline);
    ACQUIRE(mutex, REAL_WRAPPED(pthread_mutex_clocklock), (mutex, clock, deadline), ETIMEDOUT);
}
EXPORT_MOVED(pthread_mutex_clocklock, "GLIBC_2.30");

_Static_assert(sizeof(mtx_t) == sizeof(pthread_mutex_t) && thrd_success == 0, "glibc's are alike");

EXPORTED int mtx_lock(mtx_t *mutex)
{
    ACQUIRE((pthread_mutex_t *)mutex, REAL(mtx_lock), (mutex), thrd_timedout);
}

EXPORTED int mtx_timedlock(mtx_t *mutex, const struct timespec *deadline)
{
    ACQUIRE((pthread_mutex_t *)mutex, REAL(mtx_timedlock), (mutex, deadline), thrd_timedout);
}

static inline bool is_in_demand(const pthread_mutex_t *mutex)
{
    return contention_of(mutex) || overtaken_tags;
}

/* While the mutex is still held. Returns the waiting that its release is to be blamed for. */
static uint64_t before_release(const pthread_mutex_t *mutex)
{
    struct contention *contention = contention_of(mutex);
    if (mutex->__data.__count > 1)
        return 0;
    overtaking_end(mutex);
    return contention ? contention_settle(contention, runtime_now()) : 0;
}

/* The sample is taken afterwards, so that the waiters do not wait for it too. */
static __attribute__((noinline)) int release(void *mutex, int (*unlock)(void *))
{
    const uint64_t caused = before_release(mutex);
    const int result = unlock(mutex);
    if (result == 0)
        wait_blame(unlock, mutex, caused);
    return result;
}

EXPORTED int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    return is_in_demand(mutex) ? release(mutex, real_function(REAL_pthread_mutex_unlock))
                               : REAL(pthread_mutex_unlock)(mutex);
}

EXPORTED int mtx_unlock(mtx_t *mutex)
{
    return is_in_demand((pthread_mutex_t *)mutex) ? release(mutex, real_function(REAL_mtx_unlock))
                                                  : REAL(mtx_unlock)(mutex);
}

/* The call releases the mutex, and takes it again as part of the wait. */
#define AWAIT_CONDITION(condition, mutex, function, arguments, timed_out)              \
    if (is_in_demand(mutex))                                                           \
        wait_blame(function, mutex, before_release(mutex));                            \
    const int error = WAIT_FOR_LOCK(LOCK_CONDITION, condition, 0, function, arguments, \
                                    result != EINVAL && result != EPERM);              \
    taken(mutex, error == (timed_out) ? 0 : error);                                    \
    return error

static int wrap_pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    AWAIT_CONDITION(condition, mutex, REAL(pthread_cond_wait), (condition, mutex), ETIMEDOUT);
}

static int wrap_pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                       const struct timespec *deadline)
{
    AWAIT_CONDITION(condition, mutex, REAL(pthread_cond_timedwait), (condition, mutex, deadline),
                    ETIMEDOUT);
}

#if defined(__x86_64__)
#define CONDITION_VERSION "GLIBC_2.3.2"
#else
#define CONDITION_VERSION "GLIBC_2.17"
#endif
EXPORT_SINCE(pthread_cond_wait, CONDITION_VERSION);
EXPORT_SINCE(pthread_cond_timedwait, CONDITION_VERSION);

static int wrap_pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                       clockid_t clock, const struct timespec *deadline)
{
    AWAIT_CONDITION(condition, mutex, REAL_WRAPPED(pthread_cond_clockwait),
                    (condition, mutex, clock, deadline), ETIMEDOUT);
}
EXPORT_MOVED(pthread_cond_clockwait, "GLIBC_2.30");

EXPORTED int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
    AWAIT_CONDITION(condition, (pthread_mutex_t *)mutex, REAL(cnd_wait), (condition, mutex),
                    thrd_timedout);
}

EXPORTED int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *deadline)
{
    AWAIT_CONDITION(condition, (pthread_mutex_t *)mutex, REAL(cnd_timedwait),
                    (condition, mutex, deadline), thrd_timedout);
}
