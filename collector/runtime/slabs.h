/* Zeroed memory for what each thread needs, which is never given back. The first pieces are
 * mappings of their own. Later ones share mappings, of which the kernel allows a process only so
 * many. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For pieces of one size. Zero is a new one. */
struct slabs {
    _Atomic uint32_t mapping_count;
    _Atomic uintptr_t next; /* the next piece's address, plus how many are left from there */
};

/* A guarded piece has a page below it that faults, if that costs no mapping of a shared slab's.
 * NULL on failure. */
void *slabs_take(struct slabs *slabs, size_t size, bool is_guarded);
