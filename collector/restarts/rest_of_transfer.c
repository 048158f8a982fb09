#include "collector/restarts/rest_of_transfer.h"

#include "collector/runtime/interruptions.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* Device numbers, which are the same on every Linux. */
enum { DEVICE_ZERO = 0x105, DEVICE_FULL = 0x107, DEVICE_URANDOM = 0x109 };

static long transfer(bool writes, int fd, uint8_t *data, size_t size, int flags)
{
    if (flags == NOT_A_SOCKET_CALL)
        return writes ? SYS(SYS_write, fd, data, size) : SYS(SYS_read, fd, data, size);
    /* A call that has sent something raises no SIGPIPE. */
    return writes ? SYS(SYS_sendto, fd, data, size, flags | MSG_NOSIGNAL)
                  : SYS(SYS_recvfrom, fd, data, size, flags);
}

/* Stops wherever the call would have stopped without us. */
static ssize_t go_on(bool writes, int fd, const struct iovec *parts, size_t count, int flags,
                     ssize_t done)
{
    size_t end = 0;
    for (const struct iovec *part = parts; part < parts + count; part++) {
        for (end += part->iov_len; (size_t)done < end;) {
            const size_t left = end - (size_t)done;
            const struct interruptions before = interruptions;
            const long moved =
                transfer(writes, fd, (uint8_t *)part->iov_base + part->iov_len - left, left, flags);
            done += moved > 0 ? moved : 0;
            if (moved != (long)left &&
                !((moved > 0 || moved == -EINTR) && interruptions_are_ours(&before, moved)))
                return done;
        }
    }
    return done;
}

ssize_t write_rest(int fd, const struct iovec *parts, size_t count, int flags, ssize_t done)
{
    /* No signal of ours ends a write to a file. After a limit has, another would raise SIGXFSZ. */
    struct stat status = {0};
    return SYS(SYS_fstat, fd, &status) || S_ISREG(status.st_mode)
               ? done
               : go_on(true, fd, parts, count, flags, done);
}

static bool always_fills(int fd, int flags)
{
    struct stat status = {0};
    int type = 0;
    socklen_t size = sizeof type;
    if (flags == NOT_A_SOCKET_CALL)
        return SYS(SYS_fstat, fd, &status) == 0 && S_ISCHR(status.st_mode) &&
               (status.st_rdev == DEVICE_ZERO ||
                (status.st_rdev >= DEVICE_FULL && status.st_rdev <= DEVICE_URANDOM));
    return (flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
           SYS(SYS_getsockopt, fd, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_STREAM;
}

ssize_t read_rest(int fd, const struct iovec *parts, size_t count, int flags, ssize_t done)
{
    return always_fills(fd, flags) ? go_on(false, fd, parts, count, flags, done) : done;
}
