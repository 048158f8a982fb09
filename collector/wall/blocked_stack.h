/* The stack of a sleeping thread, walked from nothing but its stack pointer and its PC.
 *
 * The thread may wake during the walk, and a short wait nearly always does. Dropping those walks
 * would hide short waits, and believing them could show a stack that never was. So a stack is
 * *proven* once a thread has slept through a walk of it. Any other walk counts only if it has found
 * a proven stack. */
#pragma once

#include "collector/wall/glance.h"
#include "collector/wall/languages.h"
#include "collector/wall/snapshot.h"
#include "common/format/sample.h"

/* As a GBytes holds it. Equal stacks are equal bytes. */
struct blocked_stack {
    uint32_t status, language; /* enum walk_status, enum language */
    uint32_t depth, word_count;
    uint64_t language_state;
    uint64_t remapped_at; /* when an address last came to mean other code */
    uint64_t caller;      /* of the runtime's wrapper that it is in, as a frame; or 0 */
    uint32_t is_overhead; /* the runtime itself is waiting */
    uint32_t is_in_fault; /* and not in a system call */
    uint64_t frames[];    /* innermost first, and then the words */
};

/* Large; one serves all walks. */
struct walk_space {
    uint64_t frames[MAX_STACK_DEPTH], stack_pointers[MAX_STACK_DEPTH];
    struct language_words said;
};

/* The sleeper's target need not be set. The caller owns the result. */
GBytes *blocked_stack_walk(struct sleeper *sleeper, const struct sleep_point *point,
                           struct walk_space *space);

void blocked_stack_prove(struct watched_image *image, GBytes *stack);
bool blocked_stack_is_proven(const struct watched_image *image, GBytes *stack);

/* Writes a sample at that stack; or at its PC alone, unless it is proven or `was_proven`. */
void blocked_stack_write(struct watched_image *image, const struct thread_identity *thread,
                         GBytes *stack, bool was_proven, struct sample sample);

static inline const struct blocked_stack *blocked_stack_in(GBytes *stack)
{
    return g_bytes_get_data(stack, NULL);
}
