/* One loader thread's memory of what openmp_code.h and openmp_frames.h have said, so that it takes
 * the resolver's mutex only for a new site. Sites are given by number. */
#pragma once

#include "analyzer/features/openmp/openmp_frames.h"
#include "analyzer/load/resolver.h"

struct openmp_cache {
    struct resolver *resolver;
    struct address_cache answers;
    GArray *calls; /* struct openmp_call */
};

/* Set `resolver` before use. */
void openmp_cache_init(struct openmp_cache *cache);
void openmp_cache_clear(struct openmp_cache *cache);

enum code_kind cached_kind(struct openmp_cache *cache, uint32_t site);
enum openmp_state cached_state_in(struct openmp_cache *cache, uint32_t site);
struct openmp_call cached_call_at(struct openmp_cache *cache, uint32_t site);
struct openmp_call cached_call_of(struct openmp_cache *cache, uint32_t site);

/* Whether two sites are code of one function. */
bool cached_is_same_function(struct openmp_cache *cache, uint32_t a, uint32_t b);

/* The number of that openmp_site. */
uint32_t cached_site(struct openmp_cache *cache, enum openmp_site kind, uint32_t outer,
                     uint32_t inner);
