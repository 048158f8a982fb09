/* System calls that bypass libc. Safe in a signal handler.
 *
 * A libc function may be replaced by the program, a sanitizer or another preloaded library, may be
 * a cancellation point, and sets errno. These return a negative error number instead. */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

enum { NS_PER_SECOND = 1000000000, NS_PER_MS = 1000000 };

static inline long sys_call(long number, long a, long b, long c, long d, long e, long f)
{
#if defined(__x86_64__)
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc #0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#endif
}

#define SYS_PADDED(number, a, b, c, d, e, f, ...) \
    sys_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
/* SYS(SYS_close, fd): up to six arguments. Each use adds its number to a section, from which the
 * runtime knows what a seccomp filter must allow it. */
#define SYS_LISTED(number, ...)                                                                    \
    (({                                                                                            \
         static const uint16_t listed __attribute__((section("own_system_calls"), used)) = number; \
     }),                                                                                           \
     SYS_PADDED(number, __VA_ARGS__))
#define SYS(...) SYS_LISTED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

static inline int sys_open(const char *path, int flags)
{
    return (int)SYS(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0666);
}

static inline void sys_close(int fd)
{
    if (fd >= 0)
        SYS(SYS_close, fd);
}

/* NULL on failure. */
static inline void *sys_map(size_t size, int flags, int fd, uint64_t offset)
{
    const long address = SYS(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, flags, fd, offset);
    return address < 0 && address > -4096 ? NULL : (void *)address;
}

/* In nanoseconds; 0 on failure. */
static inline uint64_t sys_clock(clockid_t clock)
{
    struct timespec now = {0};
    SYS(SYS_clock_gettime, clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}
