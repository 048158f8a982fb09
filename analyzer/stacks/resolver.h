/* Turns a sample's addresses into sites: finds their objects, charges the event to an instruction,
 * and mends the stack if the event happened in another function than the signal arrived in.
 * Each loader thread has its own resolver, and they share the sites under one mutex. */
#pragma once

#include "analyzer/input/block_reader.h"
#include "analyzer/stacks/sites.h"
#include "analyzer/symbols/catalog.h"

#include <pthread.h>

enum { RESOLVER_CACHE_SIZE = 1 << 16 };

/* Zero but for the first three members to begin with. */
struct resolver {
    struct sites *sites;
    pthread_mutex_t *mutex; /* also guards the load objects */
    struct skid_policy policy;
    struct resolved_address {
        uint64_t address, context; /* the image, and what kind of site it is; 0 if empty */
        uint32_t site, outcome;
    } cache[RESOLVER_CACHE_SIZE];
};

/* The innermost end of a sample's stack. */
struct stack_top {
    uint32_t callers; /* how many of the sample's frames, from the outermost, come before it */
    uint32_t link;    /* a site between those and the leaf, or SITE_TOTAL for none */
    uint32_t leaf;
    enum outcome outcome;
};

uint32_t resolve_caller(struct resolver *resolver, const struct image *image, uint64_t frame,
                        uint64_t time);

/* For the sample that `reader` has just read. */
struct stack_top resolve_top(struct resolver *resolver, const struct image *image,
                             const struct block_reader *reader);
