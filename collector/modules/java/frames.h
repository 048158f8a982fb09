/* Takes the machine walk through HotSpot's generated code, and notes what it passes. */
#pragma once

#include "collector/modules/java/code_cache.h"
#include "common/hotspot/step.h"

generated_stepper frames_step;

/* What the calling thread's last walk found, by index in its stack; valid only where the stack's
 * address is in the code cache. NULL if this thread's state has never met generated code. */
const struct generated_frame *frames_passed(void);

bool frame_is_generated(const struct stack *stack, uint32_t index);

/* The address of the Method that a frame of the last walk runs, or 0. */
uint64_t frame_method(const struct stack *stack, uint32_t index);
