/* The calls that open, connect, lock, synchronise and close descriptors. */
#include "collector/modules/waits/file_names.h"
#include "collector/modules/waits/files.h"
#include "collector/modules/waits/originals.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

enum { ONLY_CLOSE_ON_EXEC = 4 /* CLOSE_RANGE_CLOEXEC */ };

// NOLINTBEGIN(bugprone-reserved-identifier)
int __open_2(const char *path, int flags);
int __openat_2(int folder, const char *path, int flags);
int __open64_2(const char *path, int flags);
int __openat64_2(int folder, const char *path, int flags);
// NOLINTEND(bugprone-reserved-identifier)

static void begin_opening(struct wait *wait, const void *function, const char *path)
{
    wait_for_io(wait, function, wait_measures_io() ? name_path(path) : IO_UNKNOWN);
}

/* The descriptor has the whole path, which is what reads and writes will go under. */
static int end_opening(struct wait *wait, int fd)
{
    if (!wait->is_measured)
        return fd;
    const uint64_t time = wait_stop(wait);
    file_forget(fd);
    if (time && fd >= 0)
        wait->subject = file_number(file_at(fd));
    wait_record(wait, time, NOTHING_MOVED, NOTHING_MOVED);
    return fd;
}

/* Like libc's own, these read the last argument whether or not there is one. */
#define LAST_ARGUMENT(type, name, previous) \
    va_list rest;                           \
    va_start(rest, previous);               \
    type name = va_arg(rest, type);         \
    va_end(rest)

#define MODE_ARGUMENT LAST_ARGUMENT(mode_t, mode, flags)

// NOLINTBEGIN(bugprone-macro-parentheses): `arguments` brings its own
#define WRAP_OPEN(name, parameters, arguments, prologue) \
    EXPORTED int name parameters                         \
    {                                                    \
        prologue;                                        \
        struct wait wait;                                \
        begin_opening(&wait, REAL(name), path);          \
        return end_opening(&wait, REAL(name) arguments); \
    }

#define WRAP_OPEN_STREAM(name, parameters, arguments)      \
    EXPORTED FILE *name parameters                         \
    {                                                      \
        struct wait wait;                                  \
        begin_opening(&wait, REAL(name), path);            \
        FILE *opened = REAL(name) arguments;               \
        end_opening(&wait, opened ? opened->_fileno : -1); \
        return opened;                                     \
    }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
BOTH(WRAP_OPEN, open, open64, (const char *path, int flags, ...), (path, flags, mode),
     MODE_ARGUMENT)
BOTH(WRAP_OPEN, openat, openat64, (int folder, const char *path, int flags, ...),
     (folder, path, flags, mode), MODE_ARGUMENT)
BOTH(WRAP_OPEN, __open_2, __open64_2, (const char *path, int flags), (path, flags), )
BOTH(WRAP_OPEN, __openat_2, __openat64_2, (int folder, const char *path, int flags),
     (folder, path, flags), )
BOTH(WRAP_OPEN, creat, creat64, (const char *path, mode_t mode), (path, mode), )
BOTH(WRAP_OPEN_STREAM, fopen, fopen64, (const char *path, const char *mode), (path, mode))
BOTH(WRAP_OPEN_STREAM, freopen, freopen64, (const char *path, const char *mode, FILE *stream),
     (path, mode, stream))
// clang-format on

EXPORTED int close(int fd)
{
    file_forget(fd);
    return REAL(close)(fd);
}

static int wrap_close_range(unsigned first, unsigned last, int flags)
{
    if (!(flags & ONLY_CLOSE_ON_EXEC))
        files_forget(first, last);
    return REAL_WRAPPED(close_range)(first, last, flags);
}
EXPORT_SINCE(close_range, "GLIBC_2.34");

static void wrap_closefrom(int first)
{
    files_forget(first > 0 ? (unsigned)first : 0, UINT_MAX);
    REAL_WRAPPED(closefrom)(first);
}
EXPORT_SINCE(closefrom, "GLIBC_2.34");

/* Afterwards, since other threads may go on using the descriptor meanwhile. */
static int duplicated(int from, int to)
{
    if (file_is_accepted(from))
        file_note_accepted(to);
    else
        file_forget(to);
    return to;
}

EXPORTED int dup(int from)
{
    return duplicated(from, REAL(dup)(from));
}

EXPORTED int dup2(int from, int to)
{
    return duplicated(from, REAL(dup2)(from, to));
}

EXPORTED int dup3(int from, int to, int flags)
{
    return duplicated(from, REAL(dup3)(from, to, flags));
}

#define ON_FILE(function, arguments) WAIT_FOR_IO(file_number(file_at(fd)), function, arguments)

EXPORTED int accept(int fd, __SOCKADDR_ARG peer, socklen_t *size)
{
    const int accepted = ON_FILE(REAL(accept), (fd, peer, size));
    file_note_accepted(accepted);
    return accepted;
}

EXPORTED int accept4(int fd, __SOCKADDR_ARG peer, socklen_t *size, int flags)
{
    const int accepted = ON_FILE(REAL(accept4), (fd, peer, size, flags));
    file_note_accepted(accepted);
    return accepted;
}

EXPORTED int connect(int fd, __CONST_SOCKADDR_ARG peer, socklen_t size)
{
    const uint64_t number =
        wait_measures_io() ? name_destination(fd, peer.__sockaddr__, size) : IO_UNKNOWN;
    const int failure = WAIT_FOR_IO(number, REAL(connect), (fd, peer, size));
    file_note_connecting(fd, number);
    return failure;
}

#define WRAP_ON_FILE(name, parameters, arguments) \
    EXPORTED int name parameters                  \
    {                                             \
        return ON_FILE(REAL(name), arguments);    \
    }

WRAP_ON_FILE(fsync, (int fd), (fd))
WRAP_ON_FILE(fdatasync, (int fd), (fd))
WRAP_ON_FILE(syncfs, (int fd), (fd))
WRAP_ON_FILE(sync_file_range, (int fd, off64_t offset, off64_t size, unsigned flags),
             (fd, offset, size, flags))
WRAP_ON_FILE(flock, (int fd, int operation), (fd, operation))
BOTH(WRAP_ON_FILE, lockf, lockf64, (int fd, int command, off_t size), (fd, command, size))

static int control_file(__typeof__(fcntl) *function, int fd, int command, void *argument)
{
    if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
        return duplicated(fd, function(fd, command, argument));
    if (command != F_SETLKW && command != F_OFD_SETLKW)
        return function(fd, command, argument);
    return ON_FILE(function, (fd, command, argument));
}

#define WRAP_CONTROL(name, parameters)                          \
    EXPORTED int name parameters                                \
    {                                                           \
        LAST_ARGUMENT(void *, argument, command);               \
        return control_file(REAL(name), fd, command, argument); \
    }

BOTH(WRAP_CONTROL, fcntl, fcntl64, (int fd, int command, ...))

EXPORTED void sync(void)
{
    struct wait wait;
    wait_for_io(&wait, REAL(sync), IO_SYNC);
    REAL(sync)();
    wait_end(&wait);
}

EXPORTED int msync(void *address, size_t size, int flags)
{
    return WAIT_FOR_IO(IO_SYNC, REAL(msync), (address, size, flags));
}
