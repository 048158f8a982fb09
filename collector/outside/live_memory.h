/* The memory of the running program, for stacks that go on past their copies. Reading it does not
 * stop the program. A page is read at most once in a round. */
#pragma once

#include "common/copies/copy_walk.h"

struct live_memory {
    struct later_memory later; /* first, so that each converts to the other */
    /* The caller keeps these: whose sample is being walked, and when the round began. */
    uint32_t tid;
    uint64_t now;
    bool was_read; /* the caller clears it */
    GHashTable *pages;
    struct live_page *last;
};

void live_memory_init(struct live_memory *memory);
void live_memory_clear(struct live_memory *memory);
