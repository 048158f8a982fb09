/* The calls that open, connect, lock, synchronise and close descriptors. */
#include "collector/waits/file_names.h"
#include "collector/waits/files.h"
#include "collector/waits/originals.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

enum { ONLY_CLOSE_ON_EXEC = 4 /* CLOSE_RANGE_CLOEXEC */ };

// NOLINTBEGIN(bugprone-reserved-identifier)
int __open_2(const char *path, int flags);
int __openat_2(int folder, const char *path, int flags);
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

#define OPEN(function, arguments)         \
    struct wait wait;                     \
    begin_opening(&wait, function, path); \
    return end_opening(&wait, function arguments)

/* Like libc's own, these read the last argument whether or not there is one. */
#define LAST_ARGUMENT(type, name, previous) \
    va_list rest;                           \
    va_start(rest, previous);               \
    type name = va_arg(rest, type);         \
    va_end(rest)

EXPORTED int open(const char *path, int flags, ...)
{
    LAST_ARGUMENT(mode_t, mode, flags);
    OPEN(REAL(open), (path, flags, mode));
}

EXPORTED int openat(int folder, const char *path, int flags, ...)
{
    LAST_ARGUMENT(mode_t, mode, flags);
    OPEN(REAL(openat), (folder, path, flags, mode));
}

EXPORTED int __open_2(const char *path, int flags) // NOLINT(bugprone-reserved-identifier)
{
    OPEN(REAL(__open_2), (path, flags));
}

EXPORTED int __openat_2(int folder, const char *path, int flags) // NOLINT
{
    OPEN(REAL(__openat_2), (folder, path, flags));
}

EXPORTED int creat(const char *path, mode_t mode)
{
    OPEN(REAL(creat), (path, mode));
}

#define OPEN_STREAM(function, arguments)               \
    struct wait wait;                                  \
    begin_opening(&wait, function, path);              \
    FILE *opened = function arguments;                 \
    end_opening(&wait, opened ? opened->_fileno : -1); \
    return opened

EXPORTED FILE *fopen(const char *path, const char *mode)
{
    OPEN_STREAM(REAL(fopen), (path, mode));
}

EXPORTED FILE *freopen(const char *path, const char *mode, FILE *stream)
{
    OPEN_STREAM(REAL(freopen), (path, mode, stream));
}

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
static int replaced(int fd)
{
    file_forget(fd);
    return fd;
}

EXPORTED int dup2(int from, int to)
{
    return replaced(REAL(dup2)(from, to));
}

EXPORTED int dup3(int from, int to, int flags)
{
    return replaced(REAL(dup3)(from, to, flags));
}

#define ON_FILE(function, arguments)                        \
    struct wait wait;                                       \
    wait_for_io(&wait, function, file_number(file_at(fd))); \
    const int result = function arguments;                  \
    wait_end(&wait)

EXPORTED int accept(int fd, __SOCKADDR_ARG peer, socklen_t *size)
{
    ON_FILE(REAL(accept), (fd, peer, size));
    file_note_accepted(result);
    return result;
}

EXPORTED int accept4(int fd, __SOCKADDR_ARG peer, socklen_t *size, int flags)
{
    ON_FILE(REAL(accept4), (fd, peer, size, flags));
    file_note_accepted(result);
    return result;
}

EXPORTED int connect(int fd, __CONST_SOCKADDR_ARG peer, socklen_t size)
{
    const uint64_t number =
        wait_measures_io() ? name_destination(fd, peer.__sockaddr__, size) : IO_UNKNOWN;
    struct wait wait;
    wait_for_io(&wait, REAL(connect), number);
    const int result = REAL(connect)(fd, peer, size);
    wait_end(&wait);
    file_note_connecting(fd, number);
    return result;
}

#define WRAP_ON_FILE(name, parameters, arguments) \
    EXPORTED int name parameters                  \
    {                                             \
        ON_FILE(REAL(name), arguments);           \
        return result;                            \
    }

WRAP_ON_FILE(fsync, (int fd), (fd))
WRAP_ON_FILE(fdatasync, (int fd), (fd))
WRAP_ON_FILE(syncfs, (int fd), (fd))
WRAP_ON_FILE(sync_file_range, (int fd, off64_t offset, off64_t size, unsigned flags),
             (fd, offset, size, flags))
WRAP_ON_FILE(flock, (int fd, int operation), (fd, operation))
WRAP_ON_FILE(lockf, (int fd, int command, off_t size), (fd, command, size))

EXPORTED int fcntl(int fd, int command, ...)
{
    LAST_ARGUMENT(void *, argument, command);
    if (command != F_SETLKW && command != F_OFD_SETLKW)
        return REAL(fcntl)(fd, command, argument);
    ON_FILE(REAL(fcntl), (fd, command, argument));
    return result;
}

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

LARGE_FILE_ALIAS(open64, open);
LARGE_FILE_ALIAS(openat64, openat);
LARGE_FILE_ALIAS(__open64_2, __open_2);
LARGE_FILE_ALIAS(__openat64_2, __openat_2);
LARGE_FILE_ALIAS(creat64, creat);
LARGE_FILE_ALIAS(fopen64, fopen);
LARGE_FILE_ALIAS(freopen64, freopen);
LARGE_FILE_ALIAS(lockf64, lockf);
LARGE_FILE_ALIAS(fcntl64, fcntl);
