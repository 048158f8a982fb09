/* Completes a transfer that a counter's signal has ended early. Each takes the bytes that are done,
 * and returns how many are done in the end. errno stays as it is. */
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

/* A `flags` of NOT_A_SOCKET_CALL stands for write and read, and any other for send and recv. */
enum { NOT_A_SOCKET_CALL = -1 };

ssize_t write_rest(int fd, const struct iovec *parts, size_t count, int flags, ssize_t done);

/* Most reads may be short at any time, and to go on could block. Those are left as they are. */
ssize_t read_rest(int fd, const struct iovec *parts, size_t count, int flags, ssize_t done);
