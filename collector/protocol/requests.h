/* What a process of the run may ask of collect, in a datagram to an abstract socket that is named
 * after the run. The kernel says who is asking, and a secret proves that it belongs to the run.
 *
 * A request brings a socket for the answer as its first descriptor, unless it wants none. The
 * answer is a uint32_t, and may bring a descriptor too. Never allocates; safe in a signal handler.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

enum request_kind {
    REQUEST_CONTROL, /* lend me the control page */
    REQUEST_STREAM,  /* lend me stream `number` */
    /* Sample from outside. These three are answered with the enum obstacle that prevents it, or 0.
     */
    REQUEST_PREPARE,       /* nothing yet, but do what takes long the first time */
    REQUEST_OBSERVE_EXEC,  /* me, from my next exec, as process `number` unless that is 0 */
    REQUEST_OBSERVE_CHILD, /* my child `number`, or the one whose pidfd comes along */
    REQUEST_FORGET_EXEC,   /* that exec has failed */
    REQUEST_HOLD_MAPPED,   /* my files are not at their paths for you, so take them while I wait */
    REQUEST_HOLD_FILE,     /* I am about to load the file that comes along; no answer */
};

struct request {
    uint64_t secret[2];
    uint32_t kind, number;
};

enum { MOST_DESCRIPTORS_SENT = 2 };

struct parcel {
    void *bytes;
    size_t size;
    int fds[MOST_DESCRIPTORS_SENT]; /* -1 for none; those that are there come first */
    int sender;                     /* on a socket with SO_PASSCRED */
};

struct sockaddr_un request_address(const char *control_path);

/* `address` may be NULL. */
bool parcel_send(int socket, const struct sockaddr_un *address, const struct parcel *parcel,
                 int flags);

/* Returns the size that came, or a negative error. The caller closes `fds` whatever that is. */
long parcel_receive(int socket, struct parcel *parcel);
