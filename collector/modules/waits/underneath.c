#include "collector/modules/waits/underneath.h"

#include "collector/modules/waits/files.h"
#include "collector/runtime/next.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Younger than some headers, and the same on every architecture. */
enum { CALL_IO_URING_ENTER = 426, CALL_CLOSE_RANGE = 436, CALL_FUTEX_WAITV = 449, LOCK_PI2 = 13 };

static struct {
    __typeof__(syscall) *syscall;
    __typeof__(wait4) *wait4;
    __typeof__(waitpid) *waitpid;
    __typeof__(waitid) *waitid;
    __typeof__(sigsuspend) *sigsuspend;
    __typeof__(sigtimedwait) *sigtimedwait;
} below;

static bool is_futex_wait(long operation)
{
    const int command = (int)operation & FUTEX_CMD_MASK;
    return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI ||
           command == LOCK_PI2 || command == FUTEX_WAIT_REQUEUE_PI;
}

#define ARGUMENTS (number, a, b, c, d, e, f)

/* The runtime's interposer passes six arguments, where a variadic function's are as any other's. */
static long measure_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if ((number == SYS_futex && is_futex_wait(b)) || number == CALL_FUTEX_WAITV)
        return WAIT_FOR_LOCK(LOCK_FUTEX, (const void *)a, 0, below.syscall, ARGUMENTS,
                             result >= 0 || errno == ETIMEDOUT || errno == EINTR);
    switch (number) {
    case SYS_read:
    case SYS_pread64:
    case SYS_write:
    case SYS_pwrite64:
        return WAIT_FOR_TRANSFER((int)a,
                                 number == SYS_read || number == SYS_pread64 ? READ : WRITTEN,
                                 false, below.syscall, ARGUMENTS, result);
    case SYS_epoll_pwait:
    case SYS_ppoll:
    case SYS_io_getevents:
    case CALL_IO_URING_ENTER:
        return WAIT_FOR_IO(IO_POLL, below.syscall, ARGUMENTS);
    case SYS_close:
        file_forget((int)a);
        break;
    case SYS_dup3:
        file_forget((int)b);
        break;
    case CALL_CLOSE_RANGE:
        files_forget((unsigned)a, (unsigned)b);
        break;
    default:
        break;
    }
    return below.syscall ARGUMENTS;
}

#define AWAIT_CHILD(function, arguments) \
    (options & WNOHANG ? function arguments : WAIT_FOR_IO(IO_CHILD, function, arguments))

static pid_t measure_wait4(pid_t which, int *status, int options, struct rusage *usage)
{
    return AWAIT_CHILD(below.wait4, (which, status, options, usage));
}

static pid_t measure_waitpid(pid_t which, int *status, int options)
{
    return AWAIT_CHILD(below.waitpid, (which, status, options));
}

static int measure_waitid(idtype_t kind, id_t which, siginfo_t *info, int options)
{
    return AWAIT_CHILD(below.waitid, (kind, which, info, options));
}

static int measure_sigsuspend(const sigset_t *mask)
{
    return WAIT_FOR_IO(IO_SIGNAL, below.sigsuspend, (mask));
}

static int measure_sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *limit)
{
    return WAIT_FOR_IO(IO_SIGNAL, below.sigtimedwait, (set, info, limit));
}

#define INSTALL(name) (below.name = NEXT(name), next_redirect(NEXT_##name, measure_##name))

void underneath_install(void)
{
    INSTALL(syscall);
    INSTALL(wait4);
    INSTALL(waitpid);
    INSTALL(waitid);
    INSTALL(sigsuspend);
    INSTALL(sigtimedwait);
}
