/* Polls, sleeps and name look-ups. */
#include "collector/modules/waits/files.h"
#include "collector/modules/waits/originals.h"

#include <netdb.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <threads.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
int __poll_chk(struct pollfd *polled, nfds_t count, int timeout, size_t room);
int __ppoll_chk(struct pollfd *polled, nfds_t count, const struct timespec *timeout,
                const sigset_t *mask, size_t room);
// NOLINTEND(bugprone-reserved-identifier)

/* A poll's time goes to the descriptor that ended it, or to its only one. */
static int awaited_by_poll(const struct pollfd *polled, nfds_t count, int ready)
{
    for (nfds_t i = 0; i < count && ready >= 0; i++)
        if (polled[i].revents || count == 1)
            return polled[i].fd;
    return -1;
}

/* A set may be longer than an fd_set. */
static int awaited_by_select(int count, const fd_set *readable, const fd_set *writable, int ready)
{
    const unsigned long *const sets[] = {(const void *)readable, (const void *)writable};
    enum { WORD_BITS = 64 };
    for (int fd = 0; fd < count && fd < FD_SETSIZE && ready > 0; fd++)
        for (size_t i = 0; i < COUNT_OF(sets); i++)
            if (sets[i] && sets[i][fd / WORD_BITS] >> fd % WORD_BITS & 1)
                return fd;
    return -1;
}

#define POLL(may_block, function, arguments, awaited)         \
    if (!wait_measures_io() || !(may_block))                  \
        return function arguments;                            \
    struct wait wait;                                         \
    wait_for_io(&wait, function, count ? IO_POLL : IO_SLEEP); \
    const int ready = function arguments;                     \
    const uint64_t time = wait_stop(&wait);                   \
    const struct file *file = time ? file_at(awaited) : NULL; \
    wait.subject = file ? file_number(file) : wait.subject;   \
    wait_record(&wait, time, NOTHING_MOVED, NOTHING_MOVED);   \
    return ready

EXPORTED int poll(struct pollfd *polled, nfds_t count, int timeout)
{
    POLL(timeout, REAL(poll), (polled, count, timeout), awaited_by_poll(polled, count, ready));
}

EXPORTED int __poll_chk(struct pollfd *polled, nfds_t count, int timeout, size_t room) // NOLINT
{
    POLL(timeout, REAL(__poll_chk), (polled, count, timeout, room),
         awaited_by_poll(polled, count, ready));
}

EXPORTED int ppoll(struct pollfd *polled, nfds_t count, const struct timespec *timeout,
                   const sigset_t *mask)
{
    POLL(true, REAL(ppoll), (polled, count, timeout, mask), awaited_by_poll(polled, count, ready));
}

EXPORTED int __ppoll_chk(struct pollfd *polled, nfds_t count, // NOLINT
                         const struct timespec *timeout, const sigset_t *mask, size_t room)
{
    POLL(true, REAL(__ppoll_chk), (polled, count, timeout, mask, room),
         awaited_by_poll(polled, count, ready));
}

EXPORTED int select(int count, fd_set *readable, fd_set *writable, fd_set *failed,
                    struct timeval *timeout)
{
    POLL(true, REAL(select), (count, readable, writable, failed, timeout),
         awaited_by_select(count, readable, writable, ready));
}

EXPORTED int pselect(int count, fd_set *readable, fd_set *writable, fd_set *failed,
                     const struct timespec *timeout, const sigset_t *mask)
{
    POLL(true, REAL(pselect), (count, readable, writable, failed, timeout, mask),
         awaited_by_select(count, readable, writable, ready));
}

/* An event's data is the program's own, and need not be a descriptor. */

EXPORTED int epoll_wait(int fd, struct epoll_event *events, int count, int timeout)
{
    POLL(timeout, REAL(epoll_wait), (fd, events, count, timeout), -1);
}

EXPORTED int epoll_pwait(int fd, struct epoll_event *events, int count, int timeout,
                         const sigset_t *mask)
{
    POLL(timeout, REAL(epoll_pwait), (fd, events, count, timeout, mask), -1);
}

static int wrap_epoll_pwait2(int fd, struct epoll_event *events, int count,
                             const struct timespec *timeout, const sigset_t *mask)
{
    POLL(true, REAL_WRAPPED(epoll_pwait2), (fd, events, count, timeout, mask), -1);
}
EXPORT_SINCE(epoll_pwait2, "GLIBC_2.35");

EXPORTED unsigned sleep(unsigned seconds)
{
    return WAIT_FOR_IO(IO_SLEEP, REAL(sleep), (seconds));
}

EXPORTED int usleep(useconds_t microseconds)
{
    return WAIT_FOR_IO(IO_SLEEP, REAL(usleep), (microseconds));
}

EXPORTED int nanosleep(const struct timespec *length, struct timespec *left)
{
    return WAIT_FOR_IO(IO_SLEEP, REAL(nanosleep), (length, left));
}

EXPORTED int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                             struct timespec *left)
{
    return WAIT_FOR_IO(IO_SLEEP, REAL(clock_nanosleep), (clock, flags, time, left));
}

EXPORTED int thrd_sleep(const struct timespec *length, struct timespec *left)
{
    return WAIT_FOR_IO(IO_SLEEP, REAL(thrd_sleep), (length, left));
}

EXPORTED int pause(void)
{
    return WAIT_FOR_IO(IO_SIGNAL, REAL(pause), ());
}

EXPORTED int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                         struct addrinfo **found)
{
    return WAIT_FOR_IO(IO_NAME_LOOKUP, REAL(getaddrinfo), (host, service, hints, found));
}
