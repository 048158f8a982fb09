/* One thread's memory of which site an address turned out to be.
 *
 * Every frame of every sample is looked up here, so the table is only as large as its contents
 * need, and stays in the processor's caches. Past a limit it forgets everything and starts again.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct cached_address {
    uint64_t address;
    uint32_t context; /* whatever else the answer depends on; 0 if the entry is empty */
    uint32_t site;
};

struct address_cache {
    struct cached_address *entries;
    uint32_t bits, count;
};

void address_cache_init(struct address_cache *cache);
void address_cache_clear(struct address_cache *cache);

/* The entry, or the empty one where it belongs. */
static inline struct cached_address *address_cache_find(const struct address_cache *cache,
                                                        uint64_t address, uint32_t context)
{
    const uint64_t hash = (address + ((uint64_t)context << 24)) * UINT64_C(0x9e3779b97f4a7c15);
    for (uint64_t place = hash >> (64 - cache->bits);;
         place = (place + 1) & ((UINT64_C(1) << cache->bits) - 1)) {
        struct cached_address *entry = &cache->entries[place];
        if ((entry->address == address && entry->context == context) || !entry->context)
            return entry;
    }
}

/* The entry must be new. */
void address_cache_add(struct address_cache *cache, struct cached_address entry);
