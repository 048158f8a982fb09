/* Steps past the functions in which libgcc lands an exception. Safe in a signal handler.
 *
 * Such a function overwrites its saved registers and its return address with those of the frame
 * that handles the exception, and only then moves the stack pointer there. In between, its tables
 * give that frame's code with another's stack pointer. The right one is in libgcc's record of the
 * frame, which is a local variable. */
#pragma once

#include "common/unwind/rule.h"
#include "common/unwind/target.h"

/* Whether `function` is one of them, and may have begun to overwrite before it runs `pc`. */
bool may_be_landing(const struct frame_description *function, const struct span *text, uint64_t pc);

/* `caller` is what `rule` has made of such a frame, whose stack pointer was `sp`. If the
 * overwriting has begun, it becomes the handler's frame. */
void follow_landing(struct walk_target *target, const struct rule *rule, uint64_t sp,
                    struct registers *caller);

/* In its last instructions on x86-64, the tables give the handler's frame, with the PC that is to
 * run next and no return address. */
static inline bool is_about_to_land(const struct rule *rule)
{
    return CALL_PUSHES != 0 && rule->cfa.base != REGISTER_FP && rule->cfa.offset <= CALL_PUSHES;
}
