/* Steps from a frame of HotSpot's generated code to its caller. Safe in a signal handler.
 *
 * Compiled frames have a size that their blob gives, and interpreted ones a frame pointer. A frame
 * that was interrupted may be half built or half gone; each shape that it can have is then tried,
 * and the one is taken whose callers make sense. */
#pragma once

#include "common/hotspot/blobs.h"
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

/* As a generated_stepper, for a frame that is in the code cache. It describes that in `frame`. */
enum generated_step hotspot_step(const struct hotspot *jvm, struct walk_target *target,
                                 struct registers *registers, bool was_interrupted,
                                 struct generated_frame *frame);
