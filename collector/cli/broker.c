#include "collector/cli/broker.h"

#include "common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

struct broker {
    const struct run *run;
    int listener;
    GThread *thread;
};

struct broker *broker_open(const struct run *served)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path + 1, served->name, sizeof address.sun_path - 1);
    const int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (listener < 0 || bind(listener, (const struct sockaddr *)&address, sizeof address) ||
        listen(listener, SOMAXCONN)) {
        close_descriptor(&listener);
        return NULL;
    }
    return g_memdup2(&(struct broker){served, listener, NULL}, sizeof(struct broker));
}

static void send_descriptor(int connection, int fd)
{
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof fd)];
    } rights = {.space = {0}};
    rights.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(rights.space + CMSG_LEN(0), &fd, sizeof fd);
    const struct msghdr message = {.msg_iov = &(struct iovec){"", 1},
                                   .msg_iovlen = 1,
                                   .msg_control = &rights,
                                   .msg_controllen = sizeof rights};
    sendmsg(connection, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void answer(const struct run *served, int connection)
{
    const struct control *control = served->control;
    const struct timeval patience = {.tv_usec = 500000};
    struct broker_request request;
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (recv(connection, &request, sizeof request, 0) != sizeof request ||
        (request.secret[0] ^ control->broker_secret[0]) |
            (request.secret[1] ^ control->broker_secret[1]) ||
        !request.stream || request.stream > control->stream_count)
        return;
    g_autofree char *path = run_stream_path(served, request.stream);
    auto_close const int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (fd >= 0)
        send_descriptor(connection, fd);
}

static void *serve(void *state)
{
    const struct broker *broker = state;
    for (;;) {
        auto_close const int connection = accept4(broker->listener, NULL, NULL, SOCK_CLOEXEC);
        if (connection >= 0)
            answer(broker->run, connection);
        else if (errno != EINTR && errno != ECONNABORTED)
            break;
    }
    shutdown(broker->listener, SHUT_RDWR); /* so that nobody waits for an answer */
    return NULL;
}

void broker_start(struct broker *broker)
{
    if (broker)
        broker->thread = g_thread_try_new("broker", serve, broker, NULL);
}

void broker_close(struct broker *broker)
{
    if (!broker)
        return;
    shutdown(broker->listener, SHUT_RDWR);
    if (broker->thread)
        g_thread_join(broker->thread);
    close(broker->listener);
    g_free(broker);
}
