/* Delivers exactly once a signal that the program sends to one of its threads, with the number that
 * we sample with. The kernel keeps one pending signal of a number, so ours could swallow it. */
#pragma once

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

/* One thread's. Zero is empty. */
struct own_signal {
    atomic_uint senders; /* that are in the middle of sending */
    atomic_bool is_owed;
};

/* For a signal that this thread has taken: whether the program is due it. One of ours is, if the
 * program's was merged into it, and `info` is then made the program's. */
bool own_signal_is_due(siginfo_t *info, bool is_ours);
