#include "analyzer/features/openmp/openmp_cache.h"

enum question {
    ASK_KIND = 1,
    ASK_STATE_IN,
    ASK_CALL_AT,
    ASK_CALL_OF,
    ASK_SAME_FUNCTION,
    ASK_STATE_SITE,
    ASK_MERGED_SITE,
    ASK_ORIGIN_SITE,
    ASK_HELD_SITE,
    ASK_DIRECTIVE_SITE,
    ASK_CONSTRUCT_SITE, /* plus the construct */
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
    case ASK_STATE_SITE:
        return sites_derive(sites, state_site(a));
    case ASK_MERGED_SITE:
        return sites_derive(sites, merged_site(sites, a, b));
    case ASK_ORIGIN_SITE:
        return sites_derive(sites, origin_site(sites, a, b));
    case ASK_HELD_SITE:
        return sites_derive(sites, held_site(sites, a, b));
    case ASK_DIRECTIVE_SITE:
        return sites_derive(sites, directive_site(sites, a, b));
    default:
        return sites_derive(sites, construct_site(sites, a, b, question - ASK_CONSTRUCT_SITE));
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

uint32_t cached_state_site(struct openmp_cache *cache, enum openmp_state state)
{
    return ask(cache, ASK_STATE_SITE, state, 0);
}

uint32_t cached_construct_site(struct openmp_cache *cache, uint32_t body, uint32_t creator,
                               enum construct construct)
{
    return ask(cache, ASK_CONSTRUCT_SITE + construct, body, creator);
}

uint32_t cached_held_site(struct openmp_cache *cache, uint32_t construct, uint32_t body)
{
    return ask(cache, ASK_HELD_SITE, construct, body);
}

uint32_t cached_merged_site(struct openmp_cache *cache, uint32_t caller, uint32_t held)
{
    return ask(cache, ASK_MERGED_SITE, caller, held);
}

uint32_t cached_origin_site(struct openmp_cache *cache, uint32_t call, uint32_t construct)
{
    return ask(cache, ASK_ORIGIN_SITE, call, construct);
}

uint32_t cached_directive_site(struct openmp_cache *cache, uint32_t call, enum openmp_state state)
{
    return ask(cache, ASK_DIRECTIVE_SITE, call, state);
}
