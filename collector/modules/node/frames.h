/* Takes the machine walk through V8's code, and notes which function each interpreted frame runs.
 *
 * V8 keeps a frame pointer in every frame that has made a call. But many builtins have no frame,
 * and neither has a function that is just being entered or left. */
#pragma once

#include "collector/runtime/languages.h"

generated_stepper v8_frames_step;

/* The words of common/format/v8_format.h, for the walk that has just been made. */
bool v8_frames_describe(struct thread *thread, struct language_stack *stack);
