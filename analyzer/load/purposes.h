/* Why a thread waits, where the names in its stack tell. A lock and a wait for work can make the
 * very same system call. */
#pragma once

#include "analyzer/load/resolver.h"

/* Where two frames of a stack say different things, the later one here holds. */
enum wait_purpose {
    PURPOSE_UNKNOWN,
    PURPOSE_TASK,         /* it runs one of the program's goroutines, whichever thread it is */
    PURPOSE_CONDITION,    /* for another thread's word: a queue, an event, a future */
    PURPOSE_SLEEP,        /* whichever call that takes */
    PURPOSE_TASK_SLEEP,   /* the same, in a task that a pool runs */
    PURPOSE_JOIN,         /* for another thread's end */
    PURPOSE_LOCK,         /* which another thread holds */
    PURPOSE_HOUSEKEEPING, /* a language's runtime waits for something to do */
};

/* By the functions of machine code among the `count` sites, which are outermost first. */
enum wait_purpose purpose_in(struct resolver *resolver, const uint32_t *sites, uint32_t count);
