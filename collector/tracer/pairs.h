/* A hash table from two words to a pointer. It only grows. Zero is an empty one. */
#pragma once

#include "collector/tracer/valgrind.h"
#include "common/base/bytes.h"

struct pair {
    uintptr_t first, second;
    void *value;
};

struct pairs {
    struct pair *slots;
    size_t mask, room;
};

void **pairs_add(struct pairs *table, uintptr_t first, uintptr_t second);

static inline struct pair *pairs_probe(const struct pairs *table, uintptr_t first, uintptr_t second)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    for (size_t i = ((first * odd >> 32) + first + second) * odd >> 32;; i++) {
        struct pair *slot = &table->slots[i & table->mask];
        if ((slot->first == first && slot->second == second) || !slot->first)
            return slot;
    }
}

/* Where that key's value is, which is NULL at first. `first` is not 0. The place is good until the
 * table's next use. */
static inline void **pairs_at(struct pairs *table, uintptr_t first, uintptr_t second)
{
    struct pair *slot = table->slots ? pairs_probe(table, first, second) : NULL;
    return slot && slot->first ? &slot->value : pairs_add(table, first, second);
}

/* Zeroed memory that is never freed. */
static inline void *allocate_for_good(size_t size)
{
    return VG_(memset)(VG_(perm_malloc)(size, sizeof(void *)), 0, size);
}

/* NULL if there are no bytes. */
static inline void *copy_for_good(const void *bytes, size_t size)
{
    return size ? VG_(memcpy)(VG_(perm_malloc)(size, sizeof(void *)), bytes, size) : NULL;
}
