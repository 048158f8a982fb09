/* The calls that read and write. */
#include "collector/modules/waits/files.h"
#include "collector/modules/waits/originals.h"

#include <sys/eventfd.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

/* What _FORTIFY_SOURCE turns the plain calls into. */
// NOLINTBEGIN(bugprone-reserved-identifier)
ssize_t __read_chk(int fd, void *data, size_t size, size_t room);
ssize_t __pread_chk(int fd, void *data, size_t size, off_t offset, size_t room);
ssize_t __pread64_chk(int fd, void *data, size_t size, off_t offset, size_t room);
ssize_t __recv_chk(int fd, void *data, size_t size, size_t room, int flags);
ssize_t __recvfrom_chk(int fd, void *data, size_t size, size_t room, int flags, __SOCKADDR_ARG from,
                       socklen_t *from_size);
// NOLINTEND(bugprone-reserved-identifier)

// NOLINTBEGIN(bugprone-macro-parentheses): `arguments` brings its own
#define WRAP(type, name, direction, is_nonblocking, bytes, parameters, arguments)              \
    EXPORTED type name parameters                                                              \
    {                                                                                          \
        return WAIT_FOR_TRANSFER(fd, direction, is_nonblocking, REAL(name), arguments, bytes); \
    }
// NOLINTEND(bugprone-macro-parentheses)
#define WRAP_FILE(name, direction, parameters, arguments) \
    WRAP(ssize_t, name, direction, false, result, parameters, arguments)
/* Bytes that are only peeked at are counted when they are read. */
#define WRAP_SOCKET(name, direction, parameters, arguments)                                  \
    WRAP(ssize_t, name, direction, (flags & MSG_DONTWAIT), (flags & MSG_PEEK ? -1 : result), \
         parameters, arguments)

static ssize_t bytes_of(const struct mmsghdr *messages, int count)
{
    ssize_t bytes = count > 0 ? 0 : -1;
    for (int i = 0; i < count; i++)
        bytes += messages[i].msg_len;
    return bytes;
}

// clang-format off
WRAP_FILE(read, READ, (int fd, void *data, size_t size), (fd, data, size))
WRAP_FILE(__read_chk, READ, (int fd, void *data, size_t size, size_t room), (fd, data, size, room))
WRAP_FILE(readv, READ, (int fd, const struct iovec *parts, int count), (fd, parts, count))
BOTH(WRAP_FILE, pread, pread64, READ, (int fd, void *data, size_t size, off_t offset),
     (fd, data, size, offset))
BOTH(WRAP_FILE, __pread_chk, __pread64_chk, READ,
     (int fd, void *data, size_t size, off_t offset, size_t room),
     (fd, data, size, offset, room))
BOTH(WRAP_FILE, preadv, preadv64, READ,
     (int fd, const struct iovec *parts, int count, off_t offset), (fd, parts, count, offset))
BOTH(WRAP_FILE, preadv2, preadv64v2, READ,
     (int fd, const struct iovec *parts, int count, off_t offset, int flags),
     (fd, parts, count, offset, flags))
WRAP_SOCKET(recv, READ, (int fd, void *data, size_t size, int flags), (fd, data, size, flags))
WRAP_SOCKET(__recv_chk, READ, (int fd, void *data, size_t size, size_t room, int flags),
            (fd, data, size, room, flags))
WRAP_SOCKET(recvfrom, READ,
            (int fd, void *data, size_t size, int flags, __SOCKADDR_ARG from, socklen_t *from_size),
            (fd, data, size, flags, from, from_size))
WRAP_SOCKET(__recvfrom_chk, READ,
            (int fd, void *data, size_t size, size_t room, int flags, __SOCKADDR_ARG from,
             socklen_t *from_size),
            (fd, data, size, room, flags, from, from_size))
WRAP_SOCKET(recvmsg, READ, (int fd, struct msghdr *message, int flags), (fd, message, flags))
WRAP(int, recvmmsg, READ, flags & MSG_DONTWAIT, flags & MSG_PEEK ? -1 : bytes_of(messages, result),
     (int fd, struct mmsghdr *messages, unsigned count, int flags, struct timespec *timeout),
     (fd, messages, count, flags, timeout))
WRAP(int, eventfd_read, READ, false, result ? -1 : (ssize_t)sizeof *value,
     (int fd, eventfd_t *value), (fd, value))

WRAP_FILE(write, WRITTEN, (int fd, const void *data, size_t size), (fd, data, size))
WRAP_FILE(writev, WRITTEN, (int fd, const struct iovec *parts, int count), (fd, parts, count))
BOTH(WRAP_FILE, pwrite, pwrite64, WRITTEN, (int fd, const void *data, size_t size, off_t offset),
     (fd, data, size, offset))
BOTH(WRAP_FILE, pwritev, pwritev64, WRITTEN,
     (int fd, const struct iovec *parts, int count, off_t offset),
     (fd, parts, count, offset))
BOTH(WRAP_FILE, pwritev2, pwritev64v2, WRITTEN,
     (int fd, const struct iovec *parts, int count, off_t offset, int flags),
     (fd, parts, count, offset, flags))
WRAP_SOCKET(send, WRITTEN, (int fd, const void *data, size_t size, int flags),
            (fd, data, size, flags))
WRAP_SOCKET(sendto, WRITTEN,
            (int fd, const void *data, size_t size, int flags, __CONST_SOCKADDR_ARG to,
             socklen_t to_size),
            (fd, data, size, flags, to, to_size))
WRAP_SOCKET(sendmsg, WRITTEN, (int fd, const struct msghdr *message, int flags),
            (fd, message, flags))
WRAP(int, sendmmsg, WRITTEN, flags & MSG_DONTWAIT, bytes_of(messages, result),
     (int fd, struct mmsghdr *messages, unsigned count, int flags), (fd, messages, count, flags))
WRAP(int, eventfd_write, WRITTEN, false, result ? -1 : (ssize_t)sizeof value,
     (int fd, eventfd_t value), (fd, value))
// clang-format on

/* The bytes count at both ends. The wait is the destination's, unless that is storage. */
#define COPY(function, arguments)                                                      \
    struct file *files[DIRECTIONS] = {file_at(from), file_at(to)};                     \
    struct wait wait;                                                                  \
    wait_for_io(&wait, function,                                                       \
                file_number(files[file_is_storage(files[WRITTEN]) ? READ : WRITTEN])); \
    const ssize_t result = function arguments;                                         \
    const uint64_t time = wait_stop(&wait);                                            \
    if (wait.is_measured)                                                              \
        wait_record(&wait, time, file_count(files[READ], READ, result),                \
                    file_count(files[WRITTEN], WRITTEN, result));                      \
    return result

EXPORTED ssize_t sendfile(int to, int from, off_t *offset, size_t size)
{
    COPY(REAL(sendfile), (to, from, offset, size));
}

EXPORTED ssize_t sendfile64(int to, int from, off64_t *offset, size_t size)
{
    COPY(REAL(sendfile64), (to, from, offset, size));
}

EXPORTED ssize_t splice(int from, off64_t *from_offset, int to, off64_t *to_offset, size_t size,
                        unsigned flags)
{
    COPY(REAL(splice), (from, from_offset, to, to_offset, size, flags));
}

EXPORTED ssize_t copy_file_range(int from, off64_t *from_offset, int to, off64_t *to_offset,
                                 size_t size, unsigned flags)
{
    COPY(REAL(copy_file_range), (from, from_offset, to, to_offset, size, flags));
}
