#include "collector/restarts/rest_of_transfer.h"

#include "collector/runtime/interruptions.h"
#include "collector/runtime/runtime.h"

#include <errno.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* Device numbers, which are the same on every Linux. */
enum { DEVICE_ZERO = 0x105, DEVICE_FULL = 0x107, DEVICE_URANDOM = 0x109 };

/* The kernel moves no more in one call. */
static long within_one_call(unsigned long size)
{
    const unsigned long most = INT_MAX & ~(runtime.page_size - 1);
    return (long)(size < most ? size : most);
}

static long move(word_function *function, const struct transfer *transfer, long data, long size)
{
    const int former_errno = errno;
    long moved = transfer->fd < 0 ? function(data, size, transfer->flags, 0, 0, 0, 0)
                                  : function(transfer->fd, data, size, transfer->flags, 0, 0, 0);
    moved = moved < 0 ? -errno : moved;
    errno = former_errno;
    return moved;
}

/* Stops wherever the call would have stopped without us. */
static long go_on(word_function *function, const struct transfer *transfer, long done)
{
    long end = 0;
    for (const struct iovec *part = transfer->parts; part < transfer->parts + transfer->count;
         part++) {
        const long start = end;
        for (end = within_one_call((size_t)start + part->iov_len); done < end;) {
            const long left = end - done;
            const struct interruptions before = interruptions;
            const long moved = move(function, transfer, (long)part->iov_base + done - start, left);
            done += moved > 0 ? moved : 0;
            if (moved != left &&
                !((moved > 0 || moved == -EINTR) && interruptions_are_ours(&before, moved)))
                return done;
        }
    }
    return done;
}

long rest_of_read(word_function *function, struct transfer transfer, long done)
{
    struct stat status = {0};
    SYS(SYS_fstat, transfer.fd, &status);
    const bool always_fills = S_ISCHR(status.st_mode) &&
                              (status.st_rdev == DEVICE_ZERO ||
                               (status.st_rdev >= DEVICE_FULL && status.st_rdev <= DEVICE_URANDOM));
    return always_fills ? go_on(function, &transfer, done) : done;
}

/* No signal of ours ends a write to a file. After a limit has, another would raise SIGXFSZ. */
long rest_of_write(word_function *function, struct transfer transfer, long done)
{
    struct stat status = {0};
    return SYS(SYS_fstat, transfer.fd, &status) || S_ISREG(status.st_mode)
               ? done
               : go_on(function, &transfer, done);
}

long rest_of_recv(word_function *function, struct transfer transfer, long done)
{
    int type = 0;
    socklen_t size = sizeof type;
    const bool always_fills =
        (transfer.flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
        SYS(SYS_getsockopt, transfer.fd, SOL_SOCKET, SO_TYPE, &type, &size) == 0 &&
        type == SOCK_STREAM;
    return always_fills ? go_on(function, &transfer, done) : done;
}

long rest_of_send(word_function *function, struct transfer transfer, long done)
{
    /* A call that has sent something raises no SIGPIPE, and has made its connection. */
    transfer.flags = (transfer.flags | MSG_NOSIGNAL) & ~MSG_FASTOPEN;
    return go_on(function, &transfer, done);
}

long rest_of_getrandom(word_function *function, struct transfer transfer, long done)
{
    transfer.fd = -1;
    return go_on(function, &transfer, done);
}

long rest_of_copy(word_function *function, const long word[], int target, int size, long done)
{
    const int former_errno = errno;
    struct stat status = {0};
    struct rlimit limit = {0};
    SYS(SYS_fstat, (int)word[target], &status);
    SYS(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    /* A full pipe or a limit also ends such a call, and the next would block or raise a signal. */
    bool goes_on =
        S_ISREG(status.st_mode) ? limit.rlim_cur == RLIM_INFINITY : S_ISSOCK(status.st_mode);
    long rest[] = {word[0], word[1], word[2], word[3], word[4], word[5]};
    for (const long end = within_one_call((unsigned long)word[size]); goes_on && done < end;) {
        const struct interruptions before = interruptions;
        rest[size] = end - done;
        const long moved = function(rest[0], rest[1], rest[2], rest[3], rest[4], rest[5], 0);
        done += moved > 0 ? moved : 0;
        goes_on = moved && (moved > 0 || errno == EINTR) &&
                  interruptions_are_ours(&before, moved > 0 ? moved : -EINTR);
    }
    errno = former_errno;
    return done;
}
