/* Turns the looks at one thread into lengths of waits.
 *
 * Between two looks that find it in the same sleep, the time is proven. Any other gap goes half to
 * each of its two looks, which samples short waits in proportion to their length. Now and then the
 * logbook is *settled*: the scheduler's clocks tell exactly how long the thread was blocked, and
 * the sampled parts are scaled to that. Times are in nanoseconds.
 *
 * A watcher that shares the thread's CPU misses the last microseconds of each wait: while it wakes,
 * a wait can end but none can begin. So what is missing beyond chance goes to the waits that were
 * seen to end, which are a sample of all waits by their number. */
#pragma once

#include "common/base/bytes.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Looks in a row that have found the same. */
struct wait {
    GBytes *stack;    /* the logbook has a reference */
    uint64_t detail;  /* see wall_format.h; its flags are set when it is settled */
    bool is_measured; /* by -s or -i */
    bool is_proven;   /* its stack */
    bool was_ending;  /* it was woken during the look that found it */
    uint64_t end, proven, sampled;
    uint64_t endings;                  /* the number of such looks */
    uint64_t beside_work, beside_wait; /* parts of all its time */
};

/* A thread's exact clocks at one moment. */
struct balance {
    uint64_t time, running, queued;
    uint64_t sleeps; /* how many it has begun; this may lag */
};

static inline uint64_t balance_blocked(struct balance from, struct balance to)
{
    return excess(excess(to.time, from.time),
                  excess(to.running, from.running) + excess(to.queued, from.queued));
}

enum { RECENT_STACKS = 16 };

struct logbook {
    GArray *waits;   /* struct wait */
    bool is_in_wait; /* the last look found it in the last of them */
    bool has_new_phase;
    uint64_t last_look;
    struct balance opening; /* its time is 0 if it is not known */
    uint32_t last_flags, sample_count, ending_count;
    /* Over its whole life: the time that samples should have found, and that which they have. */
    double expected, found;
    uint32_t all_samples;
    struct recent_stack {
        uint32_t hash, seen_at; /* the number of the sample */
    } recent[RECENT_STACKS];
};

/* `opening` may have no time. */
void logbook_init(struct logbook *logbook, uint64_t start, struct balance opening);
void logbook_clear(struct logbook *logbook);

/* Each records one look. `flags` are the enum wall_flag that hold at that moment. */
void logbook_see_awake(struct logbook *logbook, uint64_t now);
void logbook_see_same_sleep(struct logbook *logbook, uint64_t now, uint32_t flags);
/* Only the members of `found` up to `was_ending` are read. */
void logbook_see_new_sleep(struct logbook *logbook, uint64_t now, struct wait found,
                           uint32_t flags);

/* Takes back what lies after `time`, by when the thread had ended or had another program. */
void logbook_cut(struct logbook *logbook, uint64_t time);

/* Whether it is time to settle. It then has enough samples for their scaling to add no bias. */
bool logbook_is_due(const struct logbook *logbook);

/* Whether the last wait that has yet to be settled was at that stack. */
bool logbook_ends_in(const struct logbook *logbook, GBytes *stack);

/* The wait that the last look has found, or NULL. The caller may correct its detail. */
struct wait *logbook_present_wait(const struct logbook *logbook);

typedef void wait_taker(const struct wait *wait, uint64_t length, void *context);

/* Hands over each wait, in order. `closing` is as of the last look, or else has no time. */
void logbook_settle(struct logbook *logbook, struct balance closing, wait_taker *take,
                    void *context);
