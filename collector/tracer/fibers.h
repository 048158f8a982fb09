/* Shadow stacks as storage, and the set of those that no thread is running on. */
#pragma once

#include "collector/tracer/stack.h"

struct shadow_stack {
    struct guest_frame *frames, *end; /* the space */
    struct guest_frame *top;          /* top_frame has it instead while the stack is running */
    struct shadow_stack *newer, *older;
    bool has_returned; /* from its first function, so it cannot be resumed */
};

/* How far a function's stack pointer may be above that at one of its calls: pushed arguments. */
enum { CALL_SLACK = 256 };

/* With a blank root frame. */
struct shadow_stack *shadow_stack_create(void);
void shadow_stack_free(struct shadow_stack *stack);

/* Doubles a full stack's space, and returns its last frame. */
struct guest_frame *shadow_stack_grow(struct shadow_stack *stack);

/* Of the frames from `top` down, the outermost one whose caller's stack pointer is nearest to `sp`
 * from below: the last to go if the program continues with `sp`. NULL if there is none. */
struct guest_frame *frame_left_at(struct guest_frame *top, Addr sp);

/* Takes it over. */
void fibers_suspend(struct shadow_stack *stack);

/* These take a stack out of the set, or return NULL: the one whose top frame returns to `sp`; the
 * latest with any frame that about does. */
struct shadow_stack *fibers_resume_returning(Addr sp);
struct shadow_stack *fibers_resume_unwinding(Addr sp);
