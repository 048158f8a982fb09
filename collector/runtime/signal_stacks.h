/* Gives each thread an alternate signal stack, so that a sample needs none of the interrupted one.
 * The program sees only its own. If it installs one, that takes our signal frames too, unless it
 * is too small to hold one beside its own handler's. */
#pragma once

#include "collector/runtime/thread.h"

void signal_stack_install(struct thread *thread);

/* The program has a handler with SA_ONSTACK. Until it installs a stack of its own, that handler
 * runs on ours, so this thread and new ones get one as large as their ordinary stack. */
void signal_stacks_expect_program(void);

/* Runs the function, with the caller's signal mask, where it has that many bytes of stack: on ours,
 * unless the present one is known to have them. */
void signal_stack_lend(size_t needed, void (*function)(void *), void *argument);

/* Gives the program back any stack for which ours stood in. False if the thread is ending on that
 * very stack. */
bool signal_stack_remove(const struct thread *thread);
