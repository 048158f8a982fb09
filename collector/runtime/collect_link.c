#include "collector/runtime/collect_link.h"

#include "collector/runtime/descriptors.h"
#include "collector/runtime/passing_thread.h"
#include "collector/runtime/thread.h"

#include <errno.h>
#include <sys/time.h>

static struct kept_file kept = {.fd = -1};

struct exchange {
    enum request_kind kind;
    uint32_t number, answer;
    int sent_fd, lent_fd;
};

/* Once collect has ended, anyone may take its socket's name. Without the control page we are a new
 * image, whose predecessor has just looked. */
bool collect_is_running(void)
{
    return !runtime.control || runtime.control->broker_life & FUTEX_TID_MASK;
}

static void limit_wait(int socket, int direction)
{
    const struct timeval patience = {.tv_sec = 5};
    SYS(SYS_setsockopt, socket, SOL_SOCKET, direction, &patience, sizeof patience);
}

static int new_socket(void)
{
    const int socket = (int)SYS(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    limit_wait(socket, SO_SNDTIMEO);
    return socket;
}

static bool send_request(enum request_kind kind, uint32_t number, int first_fd, int second_fd)
{
    struct request request = {{runtime.secret[0], runtime.secret[1]}, kind, number};
    const struct sockaddr_un address = request_address(runtime.control_path);
    const int socket = kept_file_is_intact(&kept) ? kept.fd : new_socket();
    const bool is_sent = parcel_send(
        socket, &address, &(struct parcel){&request, sizeof request, {first_fd, second_fd}, 0}, 0);
    if (socket != kept.fd)
        sys_close(socket);
    return is_sent;
}

static void make_exchange(void *state)
{
    struct exchange *exchange = state;
    int ends[2] = {-1, -1};
    if (!collect_is_running() ||
        SYS(SYS_socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return;
    const bool is_sent = send_request(exchange->kind, exchange->number, ends[1], exchange->sent_fd);
    sys_close(ends[1]);
    limit_wait(ends[0], SO_RCVTIMEO);
    struct parcel answer = {&exchange->answer, sizeof exchange->answer, {-1, -1}, 0};
    while (is_sent && parcel_receive(ends[0], &answer) == -EINTR) /* we were stopped */
        continue;
    exchange->lent_fd = answer.fds[0];
    sys_close(ends[0]);
}

int collect_lend(enum request_kind kind, uint32_t number)
{
    struct exchange exchange = {kind, number, 0, -1, -1};
    make_exchange(&exchange);
    return exchange.lent_fd;
}

enum obstacle collect_ask(enum request_kind kind, uint32_t number, int fd)
{
    struct exchange exchange = {kind, number, OBSTACLE_NO_ANSWER, fd, -1};
    const uint64_t mask = signals_block_all();
    if (fd == 0 || !threads_are_several() || !with_spare_descriptor(make_exchange, &exchange))
        make_exchange(&exchange);
    signals_restore(mask);
    return exchange.answer == OBSTACLE_NO_ANSWER && !collect_is_running() ? OBSTACLE_NO_COLLECT
                                                                          : exchange.answer;
}

void collect_give_file(int fd)
{
    if (collect_is_running())
        send_request(REQUEST_HOLD_FILE, 0, fd, -1);
}

bool collect_is_within_reach(void)
{
    const struct sockaddr_un address = request_address(runtime.control_path);
    const int socket = collect_is_running() ? new_socket() : -1;
    const bool is_there = SYS(SYS_connect, socket, &address, sizeof address) == 0;
    sys_close(socket);
    return is_there;
}

void collect_keep_link(void)
{
    if (!runtime_owns_process() || kept_file_is_intact(&kept))
        return;
    const int socket = new_socket();
    kept = kept_file_of(socket);
    kept.fd = descriptor_keep(socket);
    sys_close(socket);
}
