/* What the samples of the metric wall mean, as stacktally-experiment(5) specifies.
 *
 * collect takes them from outside, and writes them to a stream's companion: a file beside it that
 * has the same layout, and whose records count as the stream's. */
#pragma once

#include <stdint.h>

#define WALL_NAME "wall"
#define WALL_BLOCKED_NAME "wall-blocked"
#define COMPANION_SUFFIX ".blocked"

/* A companion's numbers start here, clear of those of its stream. */
enum { FIRST_COMPANION_MAPPING = 1 << 30 };
#define FIRST_COMPANION_SERIAL (UINT64_C(1) << 40)

/* In a RECORD_WAIT_TOTAL, for a measured wait whose caller the walk has not found. */
enum { UNKNOWN_CALLER = 1 };

/* What a thread waits for, as far as its system call and the call's arguments tell. */
enum awaited {
    AWAITS_DEVICE,  /* or anything else that is part of work: a page, a full buffer, a file lock */
    AWAITS_FUTEX,   /* a lock or a condition */
    AWAITS_THREAD,  /* its end */
    AWAITS_CHILD,   /* the same */
    AWAITS_TIME,    /* it sleeps */
    AWAITS_PIPE,    /* it reads one */
    AWAITS_EVENT,   /* it polls only what other threads or processes make ready */
    AWAITS_REPLY,   /* on a connection that it has made */
    AWAITS_REQUEST, /* a new connection, or data on one that it has accepted */
    AWAITS_INPUT,   /* from a terminal, or a signal, or a change to a file */
    AWAITS_RESUMPTION, /* it is stopped */
    AWAITS_CPU,        /* such a sample has no stack */
    AWAITED_KINDS
};

/* A sample's detail is an enum awaited, these flags, and the system call's number. */
enum wall_flag {
    WALL_BESIDE_WORK = 1 << 4, /* most of the time, another thread ran or waited for a device */
    WALL_BESIDE_WAIT = 1 << 5, /* or another process slept or waited for a reply */
};

enum { WALL_KIND_MASK = 15, WALL_CALL_SHIFT = 7, NO_SYSTEM_CALL = -1 };

static inline uint64_t wall_detail(enum awaited kind, int64_t call)
{
    return kind | (uint64_t)(call + 1) << WALL_CALL_SHIFT;
}

static inline enum awaited wall_detail_kind(uint64_t detail)
{
    const uint64_t kind = detail & WALL_KIND_MASK;
    return kind < AWAITED_KINDS ? (enum awaited)kind : AWAITS_DEVICE;
}

static inline int64_t wall_detail_call(uint64_t detail)
{
    return (int64_t)(detail >> WALL_CALL_SHIFT) - 1;
}
