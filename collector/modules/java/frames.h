/* Takes the machine walk through HotSpot's generated code, and notes what it passes.
 *
 * Compiled frames have a size that their blob gives, and interpreted ones a frame pointer. A frame
 * that was interrupted may be half built or half gone; each shape that it can have is then tried,
 * and the one is taken whose callers make sense. */
#pragma once

#include "collector/modules/java/code_cache.h"
#include "common/unwind/walk.h"

struct frame_place {
    uint64_t pc, sp, fp;
};

struct generated_frame {
    struct frame_place place;
    struct blob blob; /* with `method` set for an interpreted frame too, where that is known */
    bool is_complete; /* it has its usual shape, so the JVM can walk from it */
    bool was_interrupted;
};

generated_stepper frames_step;

/* What the calling thread's last walk found, by index in its stack; valid only where the stack's
 * address is in the code cache. NULL if this thread's state has never met generated code. */
const struct generated_frame *frames_passed(void);

bool frame_is_generated(const struct stack *stack, uint32_t index);

/* The address of the Method that a frame of the last walk runs, or 0. */
uint64_t frame_method(const struct stack *stack, uint32_t index);
