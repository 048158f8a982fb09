/* Restarts a system call that a counter's signal has cut short and that no wrapper surrounds: one
 * that libc makes for itself, or that the program makes with an instruction of its own.
 *
 * As the kernel does for other calls, it takes the thread back to that instruction. The call had
 * not begun to wait, so it is as if the thread had been held up just before it. */
#pragma once

#include "common/unwind/target.h"

#include <ucontext.h>

/* In the handler of a counter's signal. `object` holds the context's PC, or is NULL. */
void rewind_interrupted_call(ucontext_t *context, const struct code_object *object);
