#include "analyzer/load/address_cache.h"

#include <glib.h>

enum { FEWEST_BITS = 10, MOST_BITS = 20 };

static struct address_cache cache_of(uint32_t bits)
{
    return (struct address_cache){g_new0(struct cached_address, (size_t)1 << bits), bits, 0};
}

void address_cache_init(struct address_cache *cache)
{
    *cache = cache_of(FEWEST_BITS);
}

void address_cache_clear(struct address_cache *cache)
{
    g_free(cache->entries);
}

static void put(struct address_cache *cache, struct cached_address entry)
{
    *address_cache_find(cache, entry.address, entry.context) = entry;
    cache->count++;
}

void address_cache_add(struct address_cache *cache, struct cached_address entry)
{
    /* A second probe is a mispredicted branch, so the table stays sparse. */
    if (cache->count >= 1U << (cache->bits - 2)) {
        struct address_cache old = *cache;
        *cache = cache_of(MIN(old.bits + 1, MOST_BITS));
        for (size_t i = 0; old.bits < MOST_BITS && i < (size_t)1 << old.bits; i++)
            if (old.entries[i].context)
                put(cache, old.entries[i]);
        address_cache_clear(&old);
    }
    put(cache, entry);
}
