/* What a library's function is known to be doing, by its name. */
#pragma once

#include "analyzer/view/view.h"

enum activity {
    ACTIVITY_ALLOCATING = 1 << 0,
    ACTIVITY_THROWING = 1 << 1,
    ACTIVITY_LOCKING = 1 << 2,    /* taking or releasing a lock, free or not */
    ACTIVITY_CONTENDING = 1 << 3, /* what a lock does only when another thread wants it too */
    ACTIVITY_YIELDING = 1 << 4,
    ACTIVITY_READING = 1 << 5, /* in the kernel, like the next three */
    ACTIVITY_WRITING = 1 << 6,
    ACTIVITY_IN_FUTEX = 1 << 7,
    ACTIVITY_FAULTING = 1 << 8,
    ACTIVITY_FREEING = 1 << 9,
    ACTIVITY_COLLECTING = 1 << 10, /* garbage */
};

/* A bit for each. */
uint32_t activities_of(const struct function *function);
