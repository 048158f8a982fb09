/* Tells apart the loops that access a watched variable, by the places of their accesses.
 *
 * One loop may be hundreds of times as fast as the next, so an error that is small for the first
 * would swamp the second. Each therefore has its own account, which it finds again when it returns.
 * Loops that give way to one another faster than a rest can measure them share a mixed account. */
#pragma once

#include "collector/protocol/control.h"

#include "common/unwind/walk.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    MOST_WATCH_LOOPS = 16, /* any more share the last account, since each starts out slowly */
    PLACE_SET_WORDS = 4
};

/* A Bloom filter. */
struct place_set {
    uint64_t bits[PLACE_SET_WORDS];
};

struct watch_loop {
    struct place_set places; /* at which it has been entered */
    double rate;             /* its pace when it was left */
    double measured_rate;    /* its last known pace, or 0 */
    bool is_mixed;           /* so nothing tells whose its unseen accesses are */
    uint32_t surges;         /* rests in a row that were far faster than that */
    double count;            /* accesses, seen and estimated */
    double arrears;          /* that its samples have yet to add, or if negative to leave out */
    uint64_t rest_limit;     /* on the next rest's length; 0 until one has ended in this loop */
    uint64_t of_source[MAX_SOURCES]; /* what its scaled samples stood for, in all its visits */
};

/* Zero is a new one. */
struct watch_loops {
    struct watch_loop all[MOST_WATCH_LOOPS];
    uint32_t current;
    uint32_t brief_visits; /* loops left in a row; the caller clears it when a rest ends in one */
    struct place_set familiar; /* the current loop's */
    struct place_set strange;  /* since the last sample at a familiar place */
    uint64_t strange_samples, strange_accesses;
};

enum loop_verdict { LOOP_SAME, LOOP_IN_DOUBT, LOOP_CHANGED };

/* Takes a sample of that many accesses. */
enum loop_verdict watch_loops_see(struct watch_loops *loops, uint64_t place, uint64_t accesses);

/* What tells apart loops that access the variable by one instruction: the set of their callers,
 * which unlike the stack does not change with the depth of a recursion. */
uint64_t watch_loops_context(const struct stack *stack);

static inline struct watch_loop *current_loop(struct watch_loops *loops)
{
    return &loops->all[loops->current];
}
