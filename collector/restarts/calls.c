#include "collector/restarts/calls.h"

#include "collector/restarts/rest_of_transfer.h"
#include "collector/runtime/interruptions.h"
#include "collector/runtime/modules.h"
#include "collector/runtime/next.h"
#include "common/base/chars.h"

#include <errno.h>
#include <sys/socket.h>

/* How a function says that it was interrupted, and where it has its data. */
enum manner {
    SETS_ERRNO,
    RETURNS_ERROR,
    READS, /* (fd, data, size) */
    WRITES,
    FILLS,        /* (data, size, flags) */
    READS_VECTOR, /* (fd, parts, count) */
    WRITES_VECTOR,
    RECEIVES,         /* (fd, data, size, flags) */
    RECEIVES_CHECKED, /* (fd, data, size, room, flags) */
    SENDS,
    RECEIVES_MESSAGE, /* (fd, message, flags) */
    SENDS_MESSAGE,
    SENDS_FILE, /* (to, from, offset, size) */
    COPIES,     /* (from, offset, to, offset, size) */
};

/* What signal(7) lists as never restarted, which a call on a socket is if that has a timeout. */
// clang-format off
#define EXPORTED_CALLS(X) \
    X(pause, SETS_ERRNO) X(sleep, SETS_ERRNO) X(usleep, SETS_ERRNO) X(nanosleep, SETS_ERRNO) \
    X(clock_nanosleep, RETURNS_ERROR) X(thrd_sleep, RETURNS_ERROR) X(poll, SETS_ERRNO) \
    X(__poll_chk, SETS_ERRNO) X(ppoll, SETS_ERRNO) X(__ppoll_chk, SETS_ERRNO) \
    X(select, SETS_ERRNO) X(pselect, SETS_ERRNO) X(epoll_wait, SETS_ERRNO) \
    X(epoll_pwait, SETS_ERRNO) X(sem_timedwait, SETS_ERRNO) X(aio_suspend, SETS_ERRNO) \
    X(aio_suspend64, SETS_ERRNO) X(msgrcv, SETS_ERRNO) X(msgsnd, SETS_ERRNO) X(semop, SETS_ERRNO) \
    X(semtimedop, SETS_ERRNO) X(accept, SETS_ERRNO) X(accept4, SETS_ERRNO) X(connect, SETS_ERRNO) \
    X(recvmmsg, SETS_ERRNO) X(sendmmsg, SETS_ERRNO) X(tcdrain, SETS_ERRNO) X(splice, SETS_ERRNO) \
    X(sendfile, SENDS_FILE) X(sendfile64, SENDS_FILE) X(copy_file_range, COPIES) \
    X(read, READS) X(__read_chk, READS) X(pread, READS) X(pread64, READS) X(__pread_chk, READS) \
    X(__pread64_chk, READS) X(getrandom, FILLS) X(preadv2, READS_VECTOR) \
    X(preadv, READS_VECTOR) X(preadv64, READS_VECTOR) \
    X(preadv64v2, READS_VECTOR) X(pwritev2, WRITES_VECTOR) X(pwritev64v2, WRITES_VECTOR) \
    X(write, WRITES) X(readv, READS_VECTOR) X(writev, WRITES_VECTOR) X(recv, RECEIVES) \
    X(recvfrom, RECEIVES) X(__recv_chk, RECEIVES_CHECKED) X(__recvfrom_chk, RECEIVES_CHECKED) \
    X(send, SENDS) X(sendto, SENDS) X(recvmsg, RECEIVES_MESSAGE) X(sendmsg, SENDS_MESSAGE)
#define CALLS(X) EXPORTED_CALLS(X) X(epoll_pwait2, SETS_ERRNO) X(sem_clockwait, SETS_ERRNO)
// clang-format on

#define CALL_INDEX(name, manner) CALL_##name,
enum call { CALLS(CALL_INDEX) CALL_COUNT };
#define CALL_NAME(name, manner) #name,
static const char *const names[CALL_COUNT] = {CALLS(CALL_NAME)};
static word_function *_Atomic functions[CALL_COUNT];

/* Every runtime interposes these three already. */
static struct {
    word_function *sigsuspend, *sigtimedwait, *syscall;
} below;

static word_function *function_of(enum call call)
{
    if (!functions[call])
        functions[call] = symbol_after_ours(names[call]);
    return functions[call];
}

#define WORDS long a, long b, long c, long d, long e, long f, long g
#define BY_NUMBER(name)                                     \
    static long by_number_##name(WORDS)                     \
    {                                                       \
        (void)g;                                            \
        return below.syscall(SYS_##name, a, b, c, d, e, f); \
    }
BY_NUMBER(read)
BY_NUMBER(write)
BY_NUMBER(getrandom)

/* The rest of a call can be cancelled just if its start could, and `syscall` cannot. */
#define REST_BY(name) (function == below.syscall ? by_number_##name : function_of(CALL_##name))

static long complete(word_function *function, enum manner manner, const long word[], long done)
{
    if (manner == SENDS_FILE || manner == COPIES)
        return rest_of_copy(function, word, manner == COPIES ? 2 : 0, manner == COPIES ? 4 : 3,
                            done);
    const bool is_unlike_write =
        (function == functions[CALL_pwritev2] || function == functions[CALL_pwritev64v2]) &&
        (word[3] != -1 || (int)word[4]); /* an offset or flags */
    const bool is_vector = manner == READS_VECTOR || manner == WRITES_VECTOR,
               is_message = manner == RECEIVES_MESSAGE || manner == SENDS_MESSAGE;
    const struct iovec one = {(void *)word[manner != FILLS], (size_t)word[manner == FILLS ? 1 : 2]};
    const struct msghdr *message = (const void *)word[1];
    struct transfer transfer = {.fd = (int)word[0],
                                .parts = is_message  ? message->msg_iov
                                         : is_vector ? (const void *)word[1]
                                                     : &one,
                                .count = is_message  ? message->msg_iovlen
                                         : is_vector ? (unsigned)word[2]
                                                     : 1,
                                .flags = (int)word[is_message || manner == FILLS ? 2
                                                   : manner == RECEIVES_CHECKED  ? 4
                                                                                 : 3]};
    switch (manner) {
    case READS:
    case READS_VECTOR:
        return rest_of_read(REST_BY(read), transfer, done);
    case WRITES:
    case WRITES_VECTOR:
        return is_unlike_write ? done : rest_of_write(REST_BY(write), transfer, done);
    case FILLS:
        return rest_of_getrandom(REST_BY(getrandom), transfer, done);
    case RECEIVES:
    case RECEIVES_CHECKED:
    case RECEIVES_MESSAGE: /* ancillary data in the rest would be lost */
        return is_message && message->msg_control
                   ? done
                   : rest_of_recv(function_of(CALL_recv), transfer, done);
    case SENDS:
    case SENDS_MESSAGE:
        return rest_of_send(function_of(CALL_send), transfer, done);
    default:
        return done;
    }
}

/* The call had not begun to wait, so its timeout is still whole. */
static long call_until_done(word_function *function, enum manner manner, const long word[])
{
    const int former_errno = errno;
    for (;;) {
        const struct interruptions before = interruptions;
        interruptions.is_in_wrapper = true;
        const long result = function(word[0], word[1], word[2], word[3], word[4], word[5], word[6]);
        interruptions.is_in_wrapper = false;
        if (__builtin_expect(interruptions.by_counters == before.by_counters, true))
            return result;
        const bool has_failed =
            manner == RETURNS_ERROR
                ? (int)result != 0
                : errno == EINTR && ((int)result == -1 || function == functions[CALL_sleep]);
        if (!has_failed || !interruptions_are_ours(&before, -EINTR))
            return result > 0 && interruptions_are_ours(&before, result)
                       ? complete(function, manner, word + (function == below.syscall), result)
                       : result;
        errno = former_errno;
    }
}

#define WRAP(name, manner)                                                                       \
    word_function restart_##name;                                                                \
    long restart_##name(WORDS)                                                                   \
    {                                                                                            \
        return call_until_done(function_of(CALL_##name), manner, (long[]){a, b, c, d, e, f, g}); \
    }
CALLS(WRAP)

/* By another name in C, since the headers declare each with its own type. */
#define EXPORT(name, manner)                              \
    EXPORTED word_function exported_##name __asm__(#name) \
        __attribute__((weak, alias("restart_" #name)));
EXPORTED_CALLS(EXPORT)

#define CALL_WRAPPER(name, manner) restart_##name,
static word_function *const wrappers[CALL_COUNT] = {CALLS(CALL_WRAPPER)};

void *restarts_wrapper_of(const char *name)
{
    for (enum call call = 0; call < CALL_COUNT && runtime.has_hardware_counters; call++)
        if (chars_equal(name, names[call]) && function_of(call))
            return wrappers[call];
    return NULL;
}

const void *restarts_function_behind(const void *function)
{
    for (enum call call = 0; call < CALL_COUNT && runtime.has_hardware_counters; call++)
        if (function == wrappers[call])
            return functions[call];
    return function;
}

static long restart_sigsuspend(WORDS)
{
    return call_until_done(below.sigsuspend, SETS_ERRNO, (long[]){a, b, c, d, e, f, g});
}

static long restart_sigtimedwait(WORDS)
{
    return call_until_done(below.sigtimedwait, SETS_ERRNO, (long[]){a, b, c, d, e, f, g});
}

static long restart_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (!is_repeatable_call(number)) /* a tail call, since a clone may change stacks */
        return below.syscall(number, a, b, c, d, e, f);
    const enum manner manner = number == SYS_read        ? READS
                               : number == SYS_write     ? WRITES
                               : number == SYS_getrandom ? FILLS
                                                         : SETS_ERRNO;
    return call_until_done(below.syscall, manner, (long[]){number, a, b, c, d, e, f});
}

#define INSTALL(name) \
    (below.name = next_function(NEXT_##name), next_redirect(NEXT_##name, restart_##name))

static void start(void)
{
    for (enum call call = 0; call < CALL_COUNT; call++)
        function_of(call); /* which is not safe later, in a signal handler or after vfork */
    if (!runtime.has_hardware_counters)
        return;
    INSTALL(sigsuspend);
    INSTALL(sigtimedwait);
    INSTALL(syscall);
}

REGISTER_MODULE(.start = start);
