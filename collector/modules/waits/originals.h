/* The definitions that the wait wrappers hide. REAL(read)(...) calls the next `read` in search
 * order. As runtime/next.h, but only a runtime that has these wrappers pays for the look-ups. */
#pragma once

#include "collector/runtime/next.h"
#include "collector/runtime/runtime.h"

// clang-format off
#define WAITING_FUNCTIONS(X) \
    X(pthread_mutex_lock) X(pthread_mutex_unlock) X(pthread_mutex_trylock) \
    X(pthread_mutex_timedlock) X(pthread_mutex_clocklock) X(pthread_cond_wait) \
    X(pthread_cond_timedwait) X(pthread_cond_clockwait) X(mtx_lock) X(mtx_timedlock) X(mtx_unlock) \
    X(cnd_wait) X(cnd_timedwait) X(pthread_rwlock_rdlock) X(pthread_rwlock_wrlock) \
    X(pthread_rwlock_tryrdlock) X(pthread_rwlock_trywrlock) X(pthread_rwlock_timedrdlock) \
    X(pthread_rwlock_timedwrlock) X(pthread_rwlock_clockrdlock) X(pthread_rwlock_clockwrlock) \
    X(sem_wait) X(sem_trywait) X(sem_timedwait) X(sem_clockwait) X(pthread_testcancel) \
    X(pthread_barrier_wait) X(pthread_join) X(pthread_timedjoin_np) X(pthread_clockjoin_np) \
    X(thrd_join) X(pthread_getcpuclockid) \
    X(read) X(__read_chk) X(readv) X(pread) X(__pread_chk) X(preadv) X(preadv2) X(recv) \
    X(__recv_chk) X(recvfrom) X(__recvfrom_chk) X(recvmsg) X(recvmmsg) X(eventfd_read) X(write) \
    X(writev) X(pwrite) X(pwritev) X(pwritev2) X(send) X(sendto) X(sendmsg) X(sendmmsg) \
    X(eventfd_write) X(sendfile) X(splice) X(copy_file_range) \
    X(open) X(__open_2) X(openat) X(__openat_2) X(creat) X(fopen) X(freopen) X(close) \
    X(close_range) X(closefrom) X(dup2) X(dup3) X(accept) X(accept4) X(connect) X(fsync) \
    X(fdatasync) X(syncfs) X(sync_file_range) X(sync) X(msync) X(flock) X(lockf) X(fcntl) \
    X(poll) X(__poll_chk) X(ppoll) X(__ppoll_chk) X(select) X(pselect) X(epoll_wait) \
    X(epoll_pwait) X(epoll_pwait2) X(sleep) X(usleep) X(nanosleep) X(clock_nanosleep) \
    X(thrd_sleep) X(pause) X(getaddrinfo) X(dup) \
    /* In libc these are the same as their namesakes, but another library may define only one. */ \
    X(pread64) X(__pread64_chk) X(preadv64) X(preadv64v2) X(pwrite64) X(pwritev64) X(pwritev64v2) \
    X(sendfile64) X(open64) X(__open64_2) X(openat64) X(__openat64_2) X(creat64) X(fopen64) \
    X(freopen64) X(lockf64) X(fcntl64)
// clang-format on

#define REAL_INDEX(name) REAL_##name,
enum waiting_function { WAITING_FUNCTIONS(REAL_INDEX) WAITING_FUNCTION_COUNT };

extern void *_Atomic real_functions[WAITING_FUNCTION_COUNT];
void *real_resolve(enum waiting_function function);

static inline void *real_function(enum waiting_function function)
{
    void *const known = atomic_load_explicit(&real_functions[function], memory_order_relaxed);
    return __builtin_expect(known != NULL, true) ? known : real_resolve(function);
}

#define REAL(name) ((__typeof__(name) *)real_function(REAL_##name))

/* Looks them all up, which is not safe later, in a signal handler or after vfork. */
void real_resolve_all(void);

/* Whether the next definition is libc's own, and not a sanitizer's or another tool's. */
bool real_is_libc(enum waiting_function function);

/* Applies a wrapping macro to a function and to its namesake for large files. */
#define BOTH(wrap, name, large_name, ...) wrap(name, __VA_ARGS__) wrap(large_name, __VA_ARGS__)

#define REAL_WRAPPED(name) ((__typeof__(wrap_##name) *)real_function(REAL_##name))
