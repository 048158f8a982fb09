#include "collector/protocol/requests.h"

#include "collector/protocol/places.h"
#include "common/base/sys.h"

union attachments {
    struct cmsghdr first;
    char space[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(MOST_DESCRIPTORS_SENT * sizeof(int))];
};

struct sockaddr_un request_address(const char *control_path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct chars name = chars_in(address.sun_path + 1, sizeof address.sun_path - 1);
    place_add_run_name(&name, control_path);
    return address;
}

bool parcel_send(int socket, const struct sockaddr_un *address, const struct parcel *parcel,
                 int flags)
{
    const size_t size = (size_t)((parcel->fds[0] >= 0) + (parcel->fds[1] >= 0)) * sizeof(int);
    union attachments attached = {.space = {0}};
    attached.first = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    __builtin_memcpy(attached.space + CMSG_LEN(0), parcel->fds, sizeof parcel->fds);
    const struct msghdr message = {.msg_name = (void *)address,
                                   .msg_namelen = address ? sizeof *address : 0,
                                   .msg_iov = &(struct iovec){parcel->bytes, parcel->size},
                                   .msg_iovlen = 1,
                                   .msg_control = &attached,
                                   .msg_controllen = size ? CMSG_SPACE(size) : 0};
    return SYS(SYS_sendmsg, socket, &message, flags | MSG_NOSIGNAL) == (long)parcel->size;
}

static void take_attachment(const char *start, const struct cmsghdr *header, struct parcel *parcel)
{
    const char *data = start + CMSG_LEN(0);
    if (header->cmsg_type == SCM_CREDENTIALS)
        __builtin_memcpy(&parcel->sender, data + offsetof(struct ucred, pid),
                         sizeof parcel->sender);
    for (size_t i = 0;
         header->cmsg_type == SCM_RIGHTS && CMSG_LEN((i + 1) * sizeof(int)) <= header->cmsg_len;
         i++) {
        int fd;
        __builtin_memcpy(&fd, data + i * sizeof fd, sizeof fd);
        if (i < MOST_DESCRIPTORS_SENT)
            parcel->fds[i] = fd;
        else
            sys_close(fd);
    }
}

long parcel_receive(int socket, struct parcel *parcel)
{
    union attachments attached = {.space = {0}};
    struct msghdr message = {.msg_iov = &(struct iovec){parcel->bytes, parcel->size},
                             .msg_iovlen = 1,
                             .msg_control = &attached,
                             .msg_controllen = sizeof attached};
    parcel->fds[0] = parcel->fds[1] = -1;
    parcel->sender = 0;
    const long size = SYS(SYS_recvmsg, socket, &message, MSG_CMSG_CLOEXEC);
    struct cmsghdr header;
    for (size_t at = 0; size >= 0 && at + sizeof header <= message.msg_controllen;
         at += CMSG_ALIGN(header.cmsg_len)) {
        __builtin_memcpy(&header, attached.space + at, sizeof header);
        if (header.cmsg_len < sizeof header)
            break;
        take_attachment(attached.space + at, &header, parcel);
    }
    return size;
}
