/* The shadow call stack of each thread and fiber, kept by watching calls, returns and jumps.
 *
 * A function that makes a tail call stays on it, as the source has it. PLT stubs and lazy binding
 * run in the frame of the function that they lead to. */
#pragma once

#include "collector/tracer/objects.h"
#include "common/format/sample_encoder.h"

enum frame_kind { FRAME_ROOT, FRAME_CALL, FRAME_TAIL_CALL, FRAME_SIGNAL };

/* Frames move when their stack grows: keep no pointer to one. */
struct guest_frame {
    /* One more than an address inside the call, the jump or the interrupted instruction that made
     * the frame, as in a sample: for a call, the return address. 0 in a root. */
    Addr site;
    Addr entry;     /* the function's first instruction; 0 while the call is still in a stub */
    Addr entry_sp;  /* the stack pointer there */
    Addr caller_sp; /* the stack pointer that the caller goes on with */
    struct context *context;
    uint64_t mode_word; /* the mode's own; it starts as a copy of the frame's below, or 0 */
    enum frame_kind kind;
    bool is_selected; /* is, or was called by, a FUNCTION+ of the selection given to stack_select */
};

struct guest_thread {
    ThreadId tid;
    struct thread_identity identity; /* as in RECORD_THREAD; its tid is 0 until it has run */
    struct context *root, *truncated_root;
    struct shadow_stack *stack;
    bool awaits_entry; /* it is about to start, or to run a signal handler */
};

/* The running thread, and its innermost frame. The frames below that one precede it in memory, down
 * to one of kind FRAME_ROOT. */
extern struct guest_thread *running_thread;
extern struct guest_frame *top_frame;

/* NULL if Valgrind has no such thread. */
const struct guest_thread *thread_with_id(ThreadId tid);

/* top_frame->is_selected, as 0 or 1, where generated code can load it. */
extern uint64_t is_in_selected_call;

struct selection;
/* Call from a mode's `start`, if at all. */
void stack_select(const struct selection *selection);

/* The running thread's registers, in the hooks `entered` (an index from 0 to 5) and `left`. */
uint64_t stack_argument(unsigned index);
uint64_t stack_result(void);
