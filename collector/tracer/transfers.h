/* How the shadow stack follows the program: the core's side of stack.h. */
#pragma once

#include "collector/tracer/places.h"

/* A call or a jump in translated code. Never freed. */
struct control_transfer {
    Addr site;                    /* the address after it */
    struct place *target;         /* its latest */
    struct guest_extent function; /* of a jump: the one that it is in */
    struct context *from, *to;    /* the latest context, and its child for this site */
    bool is_selected;
};

/* A function's own frame is assumed to be no larger, until more is known. */
enum { USUAL_FRAME_SIZE = 4096 };

/* top_frame->entry_sp, where generated code can load it. */
extern Addr current_entry_sp;

/* `target` may be 0. */
struct control_transfer *transfer_create(Addr instruction, uint32_t length, Addr target);

/* Called by generated code, with the stack pointer as the instruction leaves it. */
void transfer_call(struct control_transfer *call, Addr target, Addr sp);
void transfer_jump(struct control_transfer *jump, Addr target, Addr sp);
void transfer_return(struct control_transfer *ret, Addr target, Addr sp);

/* Makes it the running thread. If it awaits an entry, its registers say where that is. */
void stack_run(struct guest_thread *thread);

/* These are about the running thread. */
void stack_deliver_signal(void);
void stack_return_from_signal(void);

void stack_end(struct guest_thread *thread);
