/* What each descriptor refers to, and the bytes that have passed through it. Lock-free, but for the
 * naming. Safe in a signal handler.
 *
 * A descriptor is named when it is first used, so it does not matter how it was made. The wrappers
 * that close one forget it. For closes that they cannot see, its inode is checked now and then.
 *
 * Every byte is counted. A descriptor's first calls and all large ones are recorded as they were.
 * Later small ones are pooled, and the pool goes to the call that fills it, at random intervals of
 * a small share of the total so far. What is left is recorded at the close, or at the exit. */
#pragma once

#include "collector/modules/waits/wait.h"

#include <sys/types.h>

enum direction { READ, WRITTEN, DIRECTIONS };

struct file;

/* NULL if -i is off, or the descriptor is not open. */
struct file *file_at(int fd);

/* These accept NULL. */
uint64_t file_number(const struct file *file);
bool file_is_storage(const struct file *file);
/* Counts the result of a call. Returns what is to be recorded now. */
struct moved file_count(struct file *file, enum direction direction, ssize_t bytes);

/* Begins a wait on the descriptor. A call that was told not to block is treated as on storage. */
struct file *file_begin_wait(struct wait *wait, const void *function, int fd, bool is_nonblocking);

/* Ends a wait whose call moved `bytes`, or failed. */
void file_end_wait(struct wait *wait, struct file *file, enum direction direction, ssize_t bytes);

/* Measures a call between those two, and has its value. `bytes` is an expression, in which that
 * value is `result`. */
#define WAIT_FOR_TRANSFER(fd, direction, is_nonblocking, function, arguments, bytes)  \
    ({                                                                                \
        struct wait measured;                                                         \
        struct file *file = file_begin_wait(&measured, function, fd, is_nonblocking); \
        const __auto_type result = function arguments;                                \
        file_end_wait(&measured, file, direction, bytes);                             \
        result;                                                                       \
    })

/* Before they are closed, or come to mean something else. */
void files_forget(unsigned first, unsigned last);

static inline void file_forget(int fd)
{
    if (fd >= 0)
        files_forget((unsigned)fd, (unsigned)fd);
}

/* Names a server's new connection by its own end, so that its clients share a row. */
void file_note_accepted(int fd);
bool file_is_accepted(int fd);

/* Names a socket by its destination, which the kernel tells only once it has been reached. */
void file_note_connecting(int fd, uint64_t number);

/* Records every pool. After an exit has begun, nothing more is pooled. */
void files_flush(bool is_exiting);

void files_after_fork(void);
