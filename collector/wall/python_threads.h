/* Finds which of an interpreter's thread states belongs to a thread that we know only by its ID. */
#pragma once

#include "common/python/description.h"

#include <glib.h>

struct python_thread {
    uint64_t handle; /* its pthread_t */
    struct known_state known;
};

/* Zero is an empty one. */
struct python_threads {
    GHashTable *by_tid;    /* struct python_thread */
    GHashTable *by_handle; /* the address that each state had when it was last passed */
};

/* NULL if the thread has no handle that we can find. What it gives lasts until the next call, and
 * its known state is only likely. */
struct python_thread *python_threads_find(struct python_threads *threads,
                                          const struct chain_source *source, pid_t tid);

void python_threads_clear(struct python_threads *threads);
