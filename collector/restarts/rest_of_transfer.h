/* Completes a transfer that a counter's signal has ended early. Each takes the function of its name
 * and the bytes that are done, and returns how many are done in the end. errno stays as it is.
 *
 * Most reads may be short at any time, and to go on could block. Those are left as they are. */
#pragma once

#include "collector/restarts/calls.h"

#include <sys/uio.h>

struct transfer {
    int fd;
    const struct iovec *parts;
    size_t count;
    int flags; /* if the function takes any */
};

typedef long transfer_completer(word_function *function, struct transfer transfer, long done);
transfer_completer rest_of_read, rest_of_write, rest_of_recv, rest_of_send, rest_of_getrandom;

/* For a call that copies between descriptors and advances its own offsets. Of its arguments,
 * `word`, those at `target` and `size` are the descriptor that it writes and its count. */
long rest_of_copy(word_function *function, const long word[], int target, int size, long done);
