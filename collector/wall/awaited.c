#include "collector/wall/awaited.h"

#include "collector/record/process.h"
#include "common/base/sys.h"
#include "common/host/files.h"
#include "common/host/text.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <unistd.h>

enum {
    MOST_DESCRIPTORS = 64,
    MOST_LISTED = 256,
    REMEMBERED_FOR = NS_PER_SECOND,
    MOST_REMEMBERED = 4096
};

enum { CONTENDED_MUTEX = 2 }; /* what its futex holds */

/* Younger than some headers, and the same on every architecture. */
enum {
    IO_URING_ENTER = 426,
    CLONE3 = 435,
    EPOLL_PWAIT2 = 441,
    FUTEX_WAITV = 449,
    FUTEX_WAIT_ONE = 455
};

/* How a call names the descriptors that it waits for. */
enum naming { NAMES_NONE, NAMES_ONE, NAMES_ARRAY, NAMES_SET, NAMES_EPOLL };

struct call_kind {
    enum awaited awaited; /* unless its descriptors say otherwise */
    enum naming naming;
};

static struct call_kind kind_of(int64_t call)
{
    switch (call) {
#if defined(__x86_64__)
    case SYS_poll:
#endif
    case SYS_ppoll:
        return (struct call_kind){AWAITS_TIME, NAMES_ARRAY};
#if defined(__x86_64__)
    case SYS_select:
#endif
    case SYS_pselect6:
        return (struct call_kind){AWAITS_TIME, NAMES_SET};
#if defined(__x86_64__)
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
    case EPOLL_PWAIT2: /* an empty one is there for another thread to add to */
        return (struct call_kind){AWAITS_EVENT, NAMES_EPOLL};
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_splice:
        return (struct call_kind){AWAITS_DEVICE, NAMES_ONE};
    case SYS_futex:
    case FUTEX_WAITV:
    case FUTEX_WAIT_ONE:
    case SYS_semop:
    case SYS_semtimedop:
        return (struct call_kind){AWAITS_FUTEX, NAMES_NONE};
    case SYS_msgrcv:
    case SYS_mq_timedreceive:
    case SYS_io_getevents:
    case SYS_io_pgetevents:
    case IO_URING_ENTER:
    case SYS_restart_syscall: /* a sleep, a poll or a futex, after a stop */
        return (struct call_kind){AWAITS_EVENT, NAMES_NONE};
#if defined(__x86_64__)
    case SYS_vfork:
#endif
    case SYS_clone:
    case CLONE3:
    case SYS_wait4:
    case SYS_waitid:
        return (struct call_kind){AWAITS_CHILD, NAMES_NONE};
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
        return (struct call_kind){AWAITS_TIME, NAMES_NONE};
    case SYS_accept:
    case SYS_accept4:
        return (struct call_kind){AWAITS_REQUEST, NAMES_NONE};
#if defined(__x86_64__)
    case SYS_pause:
#endif
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        return (struct call_kind){AWAITS_INPUT, NAMES_NONE};
    default:
        return (struct call_kind){AWAITS_DEVICE, NAMES_NONE};
    }
}

/* Of a set of descriptors, the one that comes last here says what the thread waits for. */
static const enum awaited precedence[] = {AWAITS_TIME, AWAITS_DEVICE, AWAITS_INPUT,
                                          AWAITS_PIPE, AWAITS_REPLY,  AWAITS_REQUEST};

struct inquiry {
    const struct sleeper *sleeper;
    struct sockets *sockets;
    bool is_poll;
    uint32_t found; /* a bit for each enum awaited */
    uint32_t descriptors;
    bool has_unknown;
};

static enum awaited of_socket(struct inquiry *inquiry, uint64_t inode)
{
    const struct watched_image *image = inquiry->sleeper->image;
    const enum socket_role role =
        sockets_role(inquiry->sockets, inquiry->sleeper->tid, inode, image->shared->tasks.now);
    inquiry->has_unknown |= role == SOCKET_UNKNOWN;
    /* An event loop has a pair of sockets by which it is woken. */
    return role == SOCKET_SERVES                      ? AWAITS_REQUEST
           : role == SOCKET_ASKS || !inquiry->is_poll ? AWAITS_REPLY
                                                      : AWAITS_PIPE;
}

/* A file system is not asked, since the thread may be waiting for that very one. */
static bool is_named_pipe(const char *link)
{
    struct statx status;
    return !statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE, &status) &&
           S_ISFIFO(status.stx_mode);
}

static enum awaited of_file(const char *link, const char *path)
{
    static const char *const inputs[] = {
        "/dev/pts/",   "/dev/tty",           "/dev/console",
        "/dev/input/", "anon_inode:inotify", "anon_inode:[signalfd]",
        NULL};
    return text_has_any_prefix(path, inputs)                ? AWAITS_INPUT
           : g_str_has_prefix(path, "anon_inode:[timerfd]") ? AWAITS_TIME
           : *path != '/' || is_named_pipe(link)            ? AWAITS_PIPE
                                                            : AWAITS_DEVICE;
}

static void add_descriptor(struct inquiry *inquiry, int fd)
{
    if (fd < 0 || ++inquiry->descriptors > MOST_DESCRIPTORS)
        return;
    g_autofree char *link = g_strdup_printf("/proc/%d/fd/%d", inquiry->sleeper->tid, fd),
                    *path = g_file_read_link(link, NULL);
    inquiry->has_unknown |= !path;
    if (path && g_str_has_prefix(path, "socket:["))
        inquiry->found |=
            1U << of_socket(inquiry, g_ascii_strtoull(path + strlen("socket:["), NULL, 10));
    else if (path)
        inquiry->found |= 1U << of_file(link, path);
}

static void add_array(struct inquiry *inquiry, uint64_t address, uint64_t count)
{
    struct pollfd entry;
    for (uint64_t i = 0;
         i < MIN(count, MOST_DESCRIPTORS) &&
         snapshot_read(inquiry->sleeper->memory, address + i * sizeof entry, &entry, sizeof entry);
         i++)
        add_descriptor(inquiry, entry.fd);
}

static void add_set(struct inquiry *inquiry, uint64_t address, uint64_t limit)
{
    uint8_t bits[FD_SETSIZE / 8];
    limit = MIN(limit, FD_SETSIZE);
    if (address && snapshot_read(inquiry->sleeper->memory, address, bits, (limit + 7) / 8))
        for (uint64_t fd = 0; fd < limit; fd++)
            add_descriptor(inquiry, bits[fd / 8] >> fd % 8 & 1 ? (int)fd : -1);
}

static void add_epoll(struct inquiry *inquiry, int fd)
{
    static const char label[] = "\ntfd:";
    /* The kernel locks the set while it lists all of it. What a large one is for, a server's first
     * descriptors say too. */
    if (process_descriptor_room(inquiry->sleeper->tid) > MOST_LISTED) {
        for (int first = STDERR_FILENO + 1; first <= MOST_DESCRIPTORS; first++)
            add_descriptor(inquiry, first);
        inquiry->has_unknown = false;
        return;
    }
    g_autofree char *facts = file_text("/proc/%d/fdinfo/%d", inquiry->sleeper->tid, fd);
    for (const char *at = facts; at && (at = strstr(at, label)); at += strlen(label))
        add_descriptor(inquiry, (int)g_ascii_strtoll(at + strlen(label), NULL, 10));
}

static enum awaited inquire(struct inquiry *inquiry, const struct call_kind *kind,
                            const uint64_t arguments[CALL_ARGUMENTS])
{
    if (kind->naming == NAMES_ONE)
        add_descriptor(inquiry, (int)arguments[0]);
    else if (kind->naming == NAMES_EPOLL)
        add_epoll(inquiry, (int)arguments[0]);
    else if (kind->naming == NAMES_ARRAY)
        add_array(inquiry, arguments[0], (uint32_t)arguments[1]);
    else
        add_set(inquiry, arguments[1], (uint32_t)arguments[0]);
    enum awaited awaited = kind->awaited;
    for (size_t i = 0; i < COUNT_OF(precedence); i++)
        awaited = inquiry->found >> precedence[i] & 1 ? precedence[i] : awaited;
    /* No poll waits for a regular file, so that is a device. */
    return inquiry->is_poll && (awaited == AWAITS_DEVICE || awaited == AWAITS_PIPE) ? AWAITS_EVENT
                                                                                    : awaited;
}

enum awaited awaited_by(const struct sleeper *sleeper, const struct sleep_point *point,
                        GBytes *stack, struct sockets *sockets)
{
    const struct call_kind kind = kind_of(point->call);
    if (kind.naming == NAMES_NONE)
        return kind.awaited;

    /* An entry is the answer, and above that the time until which it holds. */
    GHashTable *remembered = sleeper->image->awaited;
    const uint64_t now = sleeper->image->shared->tasks.now;
    void *const key = GSIZE_TO_POINTER(mix64(point->arguments[0]) + g_bytes_hash(stack));
    const uint64_t entry = GPOINTER_TO_SIZE(g_hash_table_lookup(remembered, key));
    if (now < entry)
        return wall_detail_kind(entry);
    struct inquiry inquiry = {sleeper, sockets, .is_poll = kind.naming != NAMES_ONE};
    enum awaited awaited = inquire(&inquiry, &kind, point->arguments);
    /* A brief connection may be gone by now. It was most likely what the last one here was. */
    if (inquiry.has_unknown && entry && awaited != AWAITS_REQUEST)
        awaited = wall_detail_kind(entry);
    if (g_hash_table_size(remembered) == MOST_REMEMBERED)
        g_hash_table_remove_all(remembered);
    const uint64_t until = now + (inquiry.has_unknown ? REMEMBERED_FOR / 100 : REMEMBERED_FOR);
    g_hash_table_insert(remembered, key,
                        GSIZE_TO_POINTER((until & ~(uint64_t)WALL_KIND_MASK) | awaited));
    return awaited;
}

/* A join expects the ID in a futex that the kernel clears, and which therefore is not private. */
uint32_t awaited_thread(const struct sleep_point *point)
{
    const uint64_t operation = point->arguments[1] & ~(uint64_t)FUTEX_CLOCK_REALTIME;
    const uint32_t value = (uint32_t)point->arguments[2];
    const bool is_join =
        operation == FUTEX_WAIT_BITSET || (operation == FUTEX_WAIT && value != CONTENDED_MUTEX);
    return point->call == SYS_futex && is_join ? value : 0;
}
