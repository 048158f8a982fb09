/* Gives each thread an alternate signal stack, so that a sample needs none of the interrupted one.
 * The program sees only its own. If it installs one, that takes our signal frames too, unless it
 * is too small to hold one beside its own handler's. */
#pragma once

#include "collector/runtime/thread.h"

void signal_stack_install(const struct thread *thread);

/* False if the thread is ending on that very stack. */
bool signal_stack_remove(const struct thread *thread);
