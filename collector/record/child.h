/* Runs the program as our child, and stands in for it: whoever signals, stops or waits for us gets
 * what they would from the bare program. */
#pragma once

#include "collector/protocol/control.h"
#include "collector/record/sentinel.h"
#include "common/store/manifest.h"

struct child {
    pid_t pid;
    struct sentinel sentinel;
    int connection;      /* on which it waits for the word to exec */
    bool has_no_runtime; /* so only we can toggle recording */
    bool adopts_orphans; /* as it would in our place, such as at the head of a container */
    uint64_t start_time;
    /* As we inherited them, for the program. */
    sigset_t mask;
    struct sigaction on_child_signal;
};

/* Blocks every signal for good: those meant for the program wait for it, and our own failed writes
 * cannot kill us. */
void child_prepare(struct child *child);

/* Starts it in two steps, between which `pid` exists and waits. Call the first before any thread is
 * made. The second may be child_abandon. They return 0, or the error number of the fork (negated)
 * or the exec. */
int child_fork(struct child *child, const char *path, char *const arguments[],
               char *const environment[]);
int child_release(struct child *child);
void child_abandon(const struct child *child);

/* Passes signals on until the program ends. Fills in its status and the kernel's totals. */
void child_wait(const struct child *child, struct control *control, struct run_summary *summary);

/* Dies of the program's fatal signal, without a core of our own. */
_Noreturn void child_imitate_death(int signal_number);
