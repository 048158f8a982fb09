/* Asks /proc what one thread is doing. The thread is not woken, stopped or signalled. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The scheduler's sums. They are exact while the thread sleeps. Otherwise the first may lag by a
 * tick, and the second lacks the present wait. */
struct thread_clocks {
    uint64_t running, queued; /* nanoseconds */
    uint64_t turns;           /* on a CPU */
};

/* Whether a thread that was asleep at some time between the two cannot have run between them. */
static inline bool clocks_stood_still(const struct thread_clocks *a, const struct thread_clocks *b)
{
    return a->turns == b->turns && a->running == b->running;
}

enum { CALL_ARGUMENTS = 6 };

struct sleep_point {
    int64_t call; /* NO_SYSTEM_CALL in a page fault, or if it was stopped in its own code */
    uint64_t arguments[CALL_ARGUMENTS], sp, pc;
};

struct glancer {
    pid_t pid, tid;
    bool keeps_files;       /* open between glances, which makes those several times quicker */
    int clocks_fd, call_fd; /* -1 to begin with */
};

/* Each returns 0 or an error number, which is ESRCH once the thread has ended. */
int glance_at_clocks(struct glancer *glancer, struct thread_clocks *clocks);
/* A thread that is running, or is ready to, gets a `pc` of 0. This one needs the right to trace. */
int glance_at_call(struct glancer *glancer, struct sleep_point *point);

/* How often it has gone to sleep, or `otherwise`. This costs several times as much as those. */
uint64_t glance_at_sleeps(const struct glancer *glancer, uint64_t otherwise);

bool glance_finds_stopped(const struct glancer *glancer);

/* Leaves `name`, of that size, alone if it cannot be read. */
void glance_at_name(const struct glancer *glancer, char *name, size_t size);

void glancer_close_files(struct glancer *glancer);
