/* Keeps our handler on our two signals, and on the signal of -y, while the program sees and
 * gets its own actions for them. No handler of the program's holds the sampling signal off. */
#pragma once

#include <stdbool.h>
#include <ucontext.h>

/* Call once at start. Not for signal handlers. */
void signal_actions_take_over(void);

/* An ignored signal stays ignored across an exec, so these show the kernel the program's choice
 * just before one, and undo that if it failed. */
void signal_actions_before_exec(void);
void signal_actions_after_exec(void);

/* Lets handlers block SAMPLE_SIGNAL again, where they asked to. */
void signal_actions_after_yield(void);

/* Stands in for the system call rt_sigaction. False if that is to be made after all. */
bool signal_actions_take_raw(int number, const void *action, void *old, int *error);

/* In our handler: whether a signal of the program's may have ended the call that `context` follows.
 * One is waiting, or has a handler whose runs interruptions.h does not see. `is_owed_own` is as in
 * own_signal.h. */
bool signal_actions_may_explain(ucontext_t *context, bool is_owed_own);
