/* Bounds what watchpoints cost a thread. Each access traps, whatever the period.
 *
 * Once traps have taken over two thirds of a thread's time for a second or so, its busy watchpoints
 * rest for a quarter of the time, a millisecond or two at once. The samples before a rest are
 * scaled up to stand for it, and those after it make up for what its measured pace shows them to
 * have lacked. A loop's first rests are far shorter, so that none hides more than a small part of
 * its count. Accesses that are further apart are again all counted.
 *
 * Threads that end sooner are watched throughout, since nothing would tell what an unwatched one
 * did. collect is only told that they are slow. */
#pragma once

#include "collector/runtime/pace.h"
#include "collector/runtime/source.h"
#include "collector/runtime/watch_bias.h"
#include "collector/runtime/watch_loops.h"

#include <ucontext.h>

enum {
    BRIEFEST_REST = 20000, /* the kernel's timers manage half of that */
    RARE_PART = 1000,      /* of the leader's accesses, below which a watchpoint never rests */
};

struct thread;

/* Zero is a new one. Times are the thread's CPU time. */
struct watch_turns {
    uint64_t overdraft; /* what traps have taken beyond their share */
    int64_t rest_due;   /* that samples stand for, and that has not been taken */
    bool has_trapped, cannot_rest;
    bool has_woken; /* from a rest, since the leader's last sample */
    uint64_t
        unplaced[MAX_SOURCES]; /* accesses that belong to no stack, and are yet to be tallied */
    uint64_t recent[MAX_SOURCES], seen_of_late; /* accesses, with those in rests; and without */
    uint32_t leader; /* the busiest source, whose samples set the scale for all that rest */
    uint64_t accesses, last_time;          /* the leader's */
    uint64_t awaited_until[MAX_SOURCES];   /* in those; 0 unless it has rested since its sample */
    uint64_t trapped;                      /* since the leader's last sample */
    uint64_t watched, whole, scaled_until; /* the scale is whole / watched */
    double assumed_rate;                   /* of accesses in the rest that the scale stands for */
    uint64_t arrears_until;                /* in the leader's accesses */
    uint64_t rest_deadline;                /* by the monotonic clock */
    uint64_t rest_start, gap;
    uint64_t rested, rested_blind; /* the second without a pace */
    uint32_t resting;              /* a bit for each source */
    struct source alarm;
    struct pace pace;       /* the current loop's */
    struct watch_bias bias; /* the same, in this visit */
    struct watch_loops loops;
};

/* Between its samples a source's count lags far behind the leader's. If one that has rested were
 * then found rare, nothing would stand for its rests. */
static inline bool watch_is_busy(const struct watch_turns *turns, uint32_t source)
{
    return turns->recent[source] * RARE_PART > turns->recent[turns->leader] ||
           turns->accesses < turns->awaited_until[source];
}

/* Takes a watchpoint's sample after its stack has been walked, and may scale it. */
void watch_turns_weigh(struct watch_turns *turns, uint32_t source, const ucontext_t *context,
                       struct sample *sample);

/* That source's accesses in rests which were no known loop's, since this was last asked. */
static inline uint64_t watch_turns_take_unplaced(struct watch_turns *turns, uint32_t source)
{
    const uint64_t accesses = turns->unplaced[source];
    turns->unplaced[source] = 0;
    return accesses;
}

/* At the end of each signal: begins or ends a rest, if one is due. */
void watch_turns_take(struct thread *thread, uint64_t signal_time);

/* When a thread's sources are closed, and when they are forgotten. */
void watch_turns_end(struct thread *thread);
void watch_turns_after_fork(struct thread *thread);
