/* Walks a copy whose PC is older than its other registers, as if those were from one moment or
 * another. Each trial leaves its walk in the search's stack, and says how well the innermost calls
 * lead to their frames. copy_late.h decides what to believe. */
#pragma once

#include "common/copies/copy_ahead.h"
#include "common/copies/copy_calls.h"
#include "common/unwind/effect.h"

struct search {
    const struct stack_copy *copy;
    struct registers registers;
    struct code_map code;
    struct stack *stack;
    struct effect event;  /* its instruction; of no length if that has yet to run */
    struct span function; /* of the event */
    uint64_t next;        /* the instruction that ran after the event, or one before that */
};

/* From `pc`, with the stack pointer that much higher. */
enum fit try_from(const struct search *search, uint64_t pc, uint64_t rise);

/* As if the registers were those from just after the event. */
enum fit try_from_event(const struct search *search);

/* As if the thread was still in the event's function, at `place`. */
enum fit try_within(const struct search *search, uint64_t place, uint64_t rise);

/* As if the event's function has made a call since, whose return address is in the copy. */
bool try_after_call(const struct search *search);

/* The walks that fit the registers, if those are from further on in the event's function. */
struct candidates {
    enum fit fit;
    uint64_t place; /* of the best; 0 for just after the event */
    uint32_t depth;
    bool disagree;
    /* In one of them, another function has called it. It may then be the innermost frame, even if
     * it is also further out. */
    bool has_other_caller;
};

/* `unshifted` is what try_from_event has just given. */
struct candidates try_shifts(const struct search *search, const struct ahead *ahead,
                             enum fit unshifted);

/* Leaves the event's PC under a GUESS_MARK. Beyond that are the callers of the walk at hand, if
 * `has_walk`, or else the first that a scan of the copy finds. */
void guess_callers(const struct search *search, bool has_walk);
