/* The definitions that our interposers hide. NEXT(fork)() calls the next `fork` in search order. */
#pragma once

#include "collector/runtime/loaded_symbols.h"

// clang-format off
#define HIDDEN_FUNCTIONS(X) \
    X(_exit) X(_Fork) X(pthread_create) X(pthread_kill) X(thrd_create) X(timer_create) \
    X(sigaction) X(signal) X(sysv_signal) X(siginterrupt) X(pthread_sigmask) X(sigsuspend) \
    X(sigtimedwait) X(sigaltstack) X(execve) X(execvpe) X(fexecve) X(execveat) X(posix_spawn) \
    X(posix_spawnp) X(system) X(popen) X(pclose) X(fclose) X(dlclose) X(mmap) X(munmap) X(raise) \
    X(setuid) X(seteuid) X(setreuid) X(setresuid) X(chroot) X(prctl) X(syscall) X(daemon) \
    X(mq_notify) X(getaddrinfo_a) X(aio_read) X(aio_write) X(aio_fsync) \
    X(lio_listio) X(wait4) X(waitpid) X(waitid) X(sigprocmask) X(pidfd_spawn) X(pidfd_spawnp) \
    X(dlopen) X(dlsym) X(signalfd) X(clone) X(unshare) X(setns) X(siglongjmp) X(__longjmp_chk) \
    X(mmap64) X(aio_read64) X(aio_write64) X(aio_fsync64) X(lio_listio64)
// clang-format on

#define NEXT_INDEX(name) NEXT_##name,
enum next_function { HIDDEN_FUNCTIONS(NEXT_INDEX) NEXT_FUNCTIONS };

/* NULL if no loaded library has it. */
#define NEXT(name) ((__typeof__(name) *)next_function(NEXT_##name))
void *next_function(enum next_function function);

/* For a function whose first version differs from today's. */
#define NEXT_FIRST_VERSION(name) ((__typeof__(name) *)next_first_version(NEXT_##name))
void *next_first_version(enum next_function function);

/* libc's own definition, past any sanitizer's: those crash if called before the sanitizer has
 * started. For functions as old as the architecture. Not for signal handlers. */
#define ORIGINAL(name) ((__typeof__(name) *)original_function(#name))
void *original_function(const char *name);

/* From now on, NEXT gives `replacement`, which passes the call on. */
void next_redirect(enum next_function function, void *replacement);

/* Looks them all up, which is not safe later, in a signal handler or after vfork. */
void next_resolve_all(void);

/* Exports the function as NAME of one symbol version, such as "@GLIBC_2.34", which versions.map
 * lists. So a program that was linked with another version keeps that. Unless the version is the
 * default, which "@@" marks, a program that only looks for a function which its libc lacks does not
 * find ours.
 */
#define EXPORT_AS(name, function, tag, version)                                                \
    EXPORTED __typeof__(function) stacktally_##tag##_##name __attribute__((alias(#function))); \
    __asm__(".symver stacktally_" #tag "_" #name ", " #name version)
#define EXPORT_SINCE(name, version) EXPORT_AS(name, wrap_##name, first, "@" version)
/* The thread functions got a second version when they moved into libc. */
#define EXPORT_MOVED(name, version) \
    EXPORT_SINCE(name, version);    \
    EXPORT_AS(name, wrap_##name, moved, "@GLIBC_2.34")
#define NEXT_WRAPPED(name) ((__typeof__(wrap_##name) *)next_function(NEXT_##name))
