/* The work of the signal handler: drain every source, walk the stack once, append the records. */
#pragma once

#include "collector/runtime/thread.h"

/* Whether the signal came from one of our events or timers. */
bool sampler_sent(const siginfo_t *info);

/* Call with all signals blocked. Uses only a few words of the stack it is called on. */
void sampler_handle(const siginfo_t *info, ucontext_t *context);

/* Records an amount that has no stack, unless it is zero. Needs all signals blocked. */
void sampler_tally(struct thread *thread, enum tally_kind kind, uint32_t metric, uint64_t amount);

/* As the thread's sampling ends. On a busy machine a thread can run between ticks for a long time,
 * so with the timer alone the time since its last sample goes to that sample's stack, the nearest
 * that is known. Needs all signals blocked. */
void sampler_finish(struct thread *thread);

/* From now on, walks offer frames in generated code to `step` first. */
void sampler_use_stepper(generated_stepper *step);
