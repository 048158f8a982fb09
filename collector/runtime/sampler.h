/* The work of the signal handler: drain every source, walk the stack once, append the records. */
#pragma once

#include "collector/runtime/thread.h"

/* Whether the signal came from one of our events or timers. */
bool sampler_sent(const siginfo_t *info);

/* Call with all signals blocked. Uses only a few words of the stack it is called on. */
void sampler_handle(const siginfo_t *info, ucontext_t *context);

/* Records an amount that has no stack, unless it is zero. Needs all signals blocked. */
void sampler_tally(struct thread *thread, enum tally_kind kind, uint32_t metric, uint64_t amount);

/* Stops the thread's timer. On a busy machine a thread can run between ticks for a long time,
 * so with the timer alone the time since its last sample goes to that sample's stack, the nearest
 * that is known. Needs all signals blocked. */
void sampler_finish(struct thread *thread);

/* From now on, walks offer frames in generated code to `step` first. */
void sampler_use_stepper(enum language language, generated_stepper *step);

/* The rest is for wrappers, and needs all signals blocked. */

/* Set while a wrapper reads the clock or unblocks signals: what is sampled then is of our making.
 */
extern THREAD_LOCAL volatile bool is_in_overhead;

/* False if the thread is on that stack already, and too little of it is left. */
bool sampler_run_on_own_stack(const struct thread *thread, void (*function)(void *),
                              void *argument);

/* Walks into thread->stack from a context in our code, with `function` as the leaf unless it is 0.
 * Call it on that stack. */
void sampler_walk_call(struct thread *thread, const ucontext_t *context, uint64_t function);

/* Records a sample with the stack of the thread's last walk. */
bool sampler_append(struct thread *thread, struct sample *sample);

/* Counts a record that the stream had no room for. */
void sampler_note_loss(void);

static inline void language_stack_attach(const struct language_stack *stack, struct sample *sample)
{
    sample->flags |= SAMPLE_HAS_LANGUAGE;
    sample->language = stack->language;
    sample->language_state = stack->state;
    sample->language_words = stack->words;
    sample->language_depth = stack->depth;
}
