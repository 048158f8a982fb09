#include "analyzer/features/openmp/openmp_cache.h"

enum question {
    ASK_KIND = 1,
    ASK_STATE_IN,
    ASK_CALL_AT,
    ASK_CALL_OF,
    ASK_SAME_FUNCTION,
    ASK_SITE, /* plus an enum openmp_site */
};

void openmp_cache_init(struct openmp_cache *cache)
{
    *cache = (struct openmp_cache){.calls = g_array_new(false, false, sizeof(struct openmp_call))};
    address_cache_init(&cache->answers);
}

void openmp_cache_clear(struct openmp_cache *cache)
{
    address_cache_clear(&cache->answers);
    g_array_unref(cache->calls);
}

static uint32_t keep_call(struct openmp_cache *cache, struct openmp_call call)
{
    return g_array_append_val(cache->calls, call)->len - 1;
}

static bool is_same_function(const struct site *a, const struct site *b)
{
    return a->object && a->object == b->object &&
           load_object_function(a->object, a->address) ==
               load_object_function(b->object, b->address);
}

static uint32_t work_out(struct openmp_cache *cache, uint32_t question, uint32_t a, uint32_t b)
{
    struct sites *sites = cache->resolver->sites;
    switch (question) {
    case ASK_KIND:
        return code_kind_of(site_at(sites, a));
    case ASK_STATE_IN:
        return openmp_state_in(site_at(sites, a));
    case ASK_CALL_AT:
        return keep_call(cache, openmp_call_at(sites, site_at(sites, a)));
    case ASK_CALL_OF:
        return keep_call(cache, openmp_call_of(sites, site_at(sites, a)));
    case ASK_SAME_FUNCTION:
        return is_same_function(site_at(sites, a), site_at(sites, b));
    default:
        return sites_derive(sites, openmp_site(sites, question - ASK_SITE, a, b));
    }
}

static uint32_t ask(struct openmp_cache *cache, uint32_t question, uint32_t a, uint32_t b)
{
    const uint64_t key = (uint64_t)b << 32 | a;
    const struct cached_address *known = address_cache_find(&cache->answers, key, question);
    if (known->context)
        return known->site;
    pthread_mutex_lock(cache->resolver->mutex);
    const uint32_t answer = work_out(cache, question, a, b);
    pthread_mutex_unlock(cache->resolver->mutex);
    address_cache_add(&cache->answers, (struct cached_address){key, question, answer});
    return answer;
}

enum code_kind cached_kind(struct openmp_cache *cache, uint32_t site)
{
    return ask(cache, ASK_KIND, site, 0);
}

enum openmp_state cached_state_in(struct openmp_cache *cache, uint32_t site)
{
    return ask(cache, ASK_STATE_IN, site, 0);
}

struct openmp_call cached_call_at(struct openmp_cache *cache, uint32_t site)
{
    const uint32_t index = ask(cache, ASK_CALL_AT, site, 0);
    return g_array_index(cache->calls, struct openmp_call, index);
}

struct openmp_call cached_call_of(struct openmp_cache *cache, uint32_t site)
{
    const uint32_t index = ask(cache, ASK_CALL_OF, site, 0);
    return g_array_index(cache->calls, struct openmp_call, index);
}

bool cached_is_same_function(struct openmp_cache *cache, uint32_t a, uint32_t b)
{
    return ask(cache, ASK_SAME_FUNCTION, a, b);
}

uint32_t cached_site(struct openmp_cache *cache, enum openmp_site kind, uint32_t outer,
                     uint32_t inner)
{
    return ask(cache, ASK_SITE + kind, outer, inner);
}
