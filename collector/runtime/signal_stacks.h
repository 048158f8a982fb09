/* Gives each thread an alternate signal stack, so that a sample needs none of the program's stacks.
 *
 * The kernel keeps ours even when the program installs one. We only note the program's, answer for
 * it, and move each frame that is meant for a handler of the program's to where the kernel would
 * have put it. So ours is idle while that handler runs, however the handler is left.
 *
 * A stack that is installed without libc replaces ours, and then takes the samples' frames. */
#pragma once

#include "collector/runtime/signal_frames.h"
#include "collector/runtime/thread.h"

void signal_stack_install(const struct thread *thread);

/* Sets `start`, so that the call's handler runs with its mask, on the stack that it would have had
 * without us. `wants_alternate` is its action's SA_ONSTACK. The frame stays where it is if it has
 * interrupted something on our stack, or does not fit the program's. */
void signal_stack_place(struct handler_call *call, bool wants_alternate);

/* From now on, no frame is moved. For a program that asks the kernel where its handlers run. */
void signal_stacks_stop_moving(void);

/* Whether the caller runs on the alternate stack that the program has installed, or on ours. */
bool signal_stack_is_in_use(void);

/* Runs the function, with the caller's signal mask, where it has that many bytes of stack: on ours,
 * unless the present one is known to have them. */
void signal_stack_lend(size_t needed, void (*function)(void *), void *argument);

/* Gives the kernel the program's stack in place of ours. False if the thread is ending on ours. */
bool signal_stack_remove(const struct thread *thread);
