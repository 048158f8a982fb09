/* Language runtimes, whose stacks mean more than their machine frames say.
 *
 * Each module describes, in words that only its rule in the analyzer understands, what it knows
 * about the thread that a sample has interrupted. The machine stack is recorded as well. */
#pragma once

#include "common/unwind/walk.h"

#include <ucontext.h>

struct thread;

struct language_stack {
    uint32_t language; /* or SEVERAL_LANGUAGES */
    uint64_t state;
    uint32_t depth;
    uint64_t words[MAX_STACK_DEPTH]; /* innermost first */
};

/* Called in the signal handler after the walk, whose result is thread->stack; `target` can serve
 * for further walks. Sets `state`, `depth` and `words`, or returns false. Unless its `language` is
 * LANGUAGE_NONE, `stack` comes as this describer last filled it. */
typedef bool language_describer(struct thread *thread, const ucontext_t *context,
                                struct walk_target *target, struct language_stack *stack);

/* From now on, asks the module about every sample, and tells the analyzer to apply its rule. The
 * higher `enum language` is asked first. Accepts repeats. */
void languages_enable(enum language language, language_describer *describe);

/* Records bytes, at most MAX_RECORD_TEXT_SIZE, for the language's rule: a method's name, say. */
void languages_record(enum language language, const void *bytes, size_t size);

/* Zeroed memory that stays with the thread's state, mapped when it is first asked for; or NULL. A
 * language always asks for the same size. */
void *languages_room(struct thread *thread, enum language language, size_t size);

/* All that the modules have to say, which lasts until the thread's next; or NULL. */
const struct language_stack *languages_describe(struct thread *thread, const ucontext_t *context,
                                                struct walk_target *target);

/* Tells a forked child's new stream which rules apply. */
void languages_after_fork(void);
