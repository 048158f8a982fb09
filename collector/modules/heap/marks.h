/* The set of addresses whose allocation was recorded, so that only their frees need be.
 *
 * Every free asks, so this is a bit for each 8 bytes of address space: exact, lock-free and two
 * loads away. Only the pages around marked blocks are ever written. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MARK_GRAIN_BITS = 3,
    MARK_REGION_BITS = 29,
    MARK_REGIONS = 1 << (48 - MARK_REGION_BITS), /* higher bits are tags */
    MARK_REGION_WORDS = 1 << (MARK_REGION_BITS - MARK_GRAIN_BITS - 6),
};

typedef _Atomic uint64_t mark_word;

extern mark_word *_Atomic mark_regions[MARK_REGIONS] __attribute__((visibility("hidden")));

static inline mark_word *_Atomic *mark_region_of(const void *block)
{
    return &mark_regions[((uintptr_t)block >> MARK_REGION_BITS) % MARK_REGIONS];
}

static inline mark_word *mark_word_in(mark_word *region, const void *block)
{
    return &region[((uintptr_t)block >> MARK_GRAIN_BITS) / 64 % MARK_REGION_WORDS];
}

static inline unsigned mark_bit_of(const void *block)
{
    return ((uintptr_t)block >> MARK_GRAIN_BITS) % 64;
}

/* Whatever gave the block to this thread has ordered its mark before this. */
static inline bool is_marked(const void *block)
{
    mark_word *region = atomic_load_explicit(mark_region_of(block), memory_order_relaxed);
    return __builtin_expect(region != NULL, true) &&
           atomic_load_explicit(mark_word_in(region, block), memory_order_relaxed) >>
                   mark_bit_of(block) &
               1;
}

/* False without memory. */
bool mark(const void *block);

/* False if it was not marked. */
bool unmark(const void *block);
