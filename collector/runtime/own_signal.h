/* Delivers exactly once a signal that the program sends to one of its threads, with the number that
 * we sample with. The kernel keeps one pending signal of a number, so ours could swallow it. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

/* One thread's. Zero is empty. */
struct own_signal {
    atomic_uint senders; /* that are in the middle of sending */
    atomic_bool is_owed;
};

/* In the handler: whether the program is due a signal that was merged into this one of ours. Call
 * it for the program's own too, which settles the debt. */
bool own_signal_claim(struct own_signal *own, bool is_ours);
