/* Walks one call stack. Never allocates, waits or faults; safe in a signal handler.
 *
 * Each frame is stepped by the first of these that applies: unwind tables, analysis of the code,
 * the frame pointer, a scan of the stack. The last two make the stack WALK_GUESSED, and a scan
 * leaves a GUESS_MARK among the frames. Code analysis wants about 64 KiB of stack. */
#pragma once

#include "common/format/format.h"
#include "common/unwind/rule.h"
#include "common/unwind/target.h"

struct stack {
    /* Innermost first. Each is one more than an address inside its instruction: a return address
     * as it is, an interrupted PC plus one. */
    uint64_t *frames;
    uint64_t *stack_pointers; /* NULL, or as long: the lowest address in each frame */
    uint32_t capacity, depth;
    enum walk_status status;
    bool has_guessed;  /* which the status tells only of a stack that is whole */
    bool ends_at_null; /* a null return address, and no table, says that it is whole */
};

/* Fills `stack`, whose arrays and `capacity` the caller sets. Consumes `registers`. */
void walk_stack(struct walk_target *target, struct registers *registers, struct stack *stack);

/* A walk waits for memory at each frame in turn. The next stack, from `pc`, is much like the last,
 * so this asks for all of its likely rules at once. */
void walk_prefetch(uint64_t pc, const struct stack *last);

/* The rule of a frame that runs `pc` next. */
struct rule rule_at(struct walk_target *target, uint64_t pc, bool was_interrupted);

/* Replaces the registers of a RULE_SIGNAL frame by those that were interrupted. */
bool step_through_signal(struct walk_target *target, struct registers *registers);

/* Replaces `registers` by the caller's, by a rule that has locations. False leaves them alone. */
bool rule_apply(const struct rule *rule, struct walk_target *target, struct registers *registers);
