/* Tells whether a system call was cut short by nothing but a counter's signal.
 *
 * A hardware counter interrupts some instructions after it overflows, by when the thread may have
 * entered the kernel. Our signal is then pending in the call, before it has begun to wait. The
 * kernel restarts most calls after a handler, but not sleeps, polls or a transfer that is partly
 * done. The wrappers in collector/restarts do that, and rewind.h does it where there is none. */
#pragma once

#include "collector/runtime/runtime.h"
#include "collector/runtime/signal_frames.h"

struct interruptions {
    uint32_t by_program; /* its handlers that have run */
    uint32_t by_counters;
    long result; /* of the system call that the last of those came at the end of */
    bool is_in_wrapper;
};

extern THREAD_LOCAL volatile struct interruptions interruptions;

/* In the handler, for a signal from a perf event. Returns whether it alone has made a call fail,
 * and no wrapper will repeat that. */
bool interruptions_note(const ucontext_t *context);

/* Before a handler of the program's runs. `context` may be NULL. */
void interruptions_note_program(ucontext_t *context);

/* Whether a system call can fail with EINTR in spite of SA_RESTART, and is then meant to be made
 * again. */
bool is_repeatable_call(long number);

/* Whether, since `before`, a counter's signal has come with that result and no handler of the
 * program's has run. If one has, the call would have been cut short without us too. */
static inline bool interruptions_are_ours(const struct interruptions *before, long result)
{
    return interruptions.by_counters != before->by_counters && interruptions.result == result &&
           interruptions.by_program == before->by_program;
}

/* What to install in place of a handler of the program's, so that it is counted, and runs on the
 * right stack. That is the handler itself if there are no hardware counters and `flags` lack
 * SA_ONSTACK. */
void *interruptions_disguise(int number, void *handler, unsigned long flags);

/* signal_stack_place, after doing the same for a disguised handler whose start the signal has
 * interrupted, as it does when two arrive together. */
void interruptions_place(struct handler_call *call, bool wants_alternate);

/* Whether that is our disguise. */
bool interruptions_would_see(const void *installed);

/* The handler that was last disguised for the signal. */
void *interruptions_handler_of(int number);

/* What to tell the program of a handler that was installed: `behind`, if it is our disguise. */
void *interruptions_reveal(void *installed, void *behind);
