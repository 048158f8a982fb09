/* What became of a process's allocations: which were never freed, and which were live at the first
 * moment when the most bytes were. Memory follows the live allocations, not all of them. */
#pragma once

#include "analyzer/features/heap/replay.h"

/* In bytes, as weighted. */
struct fate {
    struct heap_key key;
    uint64_t leaked, at_peak;
};

struct heap_fates {
    GHashTable *fates; /* a set of struct fate, without those that have neither */
    uint32_t damaged_blocks;
};

/* The feature's state in a catalog: a GArray that keeps each process's. */
void *heap_fates_open(struct catalog *catalog);

/* Worked out on first use. Safe for concurrent use. */
const struct heap_fates *heap_fates_of(const struct process *process);
