#include "collector/runtime/stream_file.h"

#include "collector/launch/chars.h"
#include "collector/runtime/descriptors.h"
#include "collector/runtime/passing_thread.h"
#include "collector/runtime/runtime.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>

static char path[PATH_MAX];
static int kept_fd = -1;
static atomic_bool should_hold;
static bool is_in_spare_room; /* under the stream's lock */
static uint64_t device, inode;

static bool is_stream(int fd)
{
    struct stat status = {0};
    return fd >= 0 && SYS(SYS_fstat, fd, &status) == 0 && status.st_dev == device &&
           status.st_ino == inode;
}

static int receive_descriptor(int connection)
{
    union {
        struct cmsghdr header;
        int words[CMSG_SPACE(sizeof(int)) / sizeof(int)];
    } rights = {.words = {0}};
    char byte;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = sizeof rights};
    if (SYS(SYS_recvmsg, connection, &message, MSG_CMSG_CLOEXEC) != 1 ||
        rights.header.cmsg_type != SCM_RIGHTS)
        return -1;
    return rights.words[CMSG_LEN(0) / sizeof(int)];
}

static int ask_collect(void)
{
    const struct control *control = runtime.control;
    const struct broker_request request = {{control->broker_secret[0], control->broker_secret[1]},
                                           runtime.stream_number};
    const struct timeval patience = {.tv_sec = 1};
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct chars name = chars_in(address.sun_path + 1, sizeof address.sun_path - 1);
    chars_add(&name, control->run_name);

    const int connection = (int)SYS(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    SYS(SYS_setsockopt, connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    SYS(SYS_setsockopt, connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    const bool has_asked = SYS(SYS_connect, connection, &address, sizeof address) == 0 &&
                           SYS(SYS_sendto, connection, &request, sizeof request, MSG_NOSIGNAL) > 0;
    const int fd = has_asked ? receive_descriptor(connection) : -1;
    sys_close(connection);
    return fd;
}

static int open_anew(int flags)
{
    const int fd = sys_open(path, O_RDWR | flags);
    const int lent = fd == -EACCES || fd == -ENOENT || fd == -EROFS ? ask_collect() : -1;
    if (lent < 0)
        return fd;
    should_hold = true;
    return lent;
}

void stream_file_forget(void)
{
    if (is_stream(kept_fd))
        sys_close(kept_fd);
    kept_fd = -1;
    should_hold = false;
}

int stream_file_create(void)
{
    struct chars name = chars_in(path, sizeof path);
    chars_add(&name, runtime.control->streams_folder);
    chars_add(&name, "/");
    chars_add(&name, runtime.control->run_name);
    chars_add(&name, ".");
    chars_add_number(&name, runtime.stream_number);
    chars_add(&name, STREAM_SUFFIX);
    const int fd = name.overflowed ? -ENAMETOOLONG : open_anew(O_CREAT | O_EXCL);
    if (fd < 0)
        return -fd;
    struct stat status = {0};
    SYS(SYS_fstat, fd, &status);
    device = status.st_dev;
    inode = status.st_ino;
    stream_file_close(fd);
    return 0;
}

int stream_file_open(void)
{
    if (is_stream(kept_fd))
        return kept_fd;
    const int fd = open_anew(0);
    if (fd < 0 || is_stream(fd))
        return fd;
    sys_close(fd); /* the experiment has been replaced */
    return -ESTALE;
}

void stream_file_close(int fd)
{
    if (fd == kept_fd)
        return;
    /* A vfork child's descriptors are its own. */
    if (should_hold && !is_in_spare_room && runtime.pid == SYS(SYS_getpid)) {
        if (kept_fd >= 0)
            descriptor_forget();
        kept_fd = descriptor_keep(fd);
    }
    sys_close(fd);
}

void stream_file_with_room(void (*function)(void *), void *argument)
{
    is_in_spare_room = true;
    with_spare_descriptor(function, argument);
    is_in_spare_room = false;
}

void stream_file_hold(void)
{
    if (should_hold || !runtime_owns_process())
        return;
    const uint64_t mask = signals_block_all();
    lock_take(&runtime.stream.lock);
    should_hold = true;
    const int fd = stream_file_open();
    if (fd >= 0)
        stream_file_close(fd);
    lock_release(&runtime.stream.lock);
    signals_restore(mask);
}
