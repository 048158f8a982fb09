/* Turns a sample's addresses into sites: finds their objects, charges the event to an instruction,
 * and mends the stack if the event happened in another function than the signal arrived in.
 * Each loader thread has its own resolver, and they share the sites under one mutex. */
#pragma once

#include "analyzer/input/block_reader.h"
#include "analyzer/load/address_cache.h"
#include "analyzer/load/mending.h"

#include <pthread.h>

struct resolver {
    struct sites *sites;
    pthread_mutex_t *mutex; /* also guards the load objects */
    struct skid_policy policy;
    struct address_cache callers, leaves;
    struct address_cache causes;   /* for kernel_cause.h */
    struct address_cache purposes; /* for purposes.h */
    struct mender mender;
};

void resolver_init(struct resolver *resolver, struct sites *sites, pthread_mutex_t *mutex,
                   struct skid_policy policy);
void resolver_clear(struct resolver *resolver);

/* The innermost end of a sample's stack. */
struct stack_top {
    uint32_t callers; /* how many of the sample's frames, from the outermost, come before it */
    uint32_t link;    /* a site between those and the leaf, or SITE_TOTAL for none */
    uint32_t leaf;
    enum outcome outcome;
};

void resolve_callers(struct resolver *resolver, const struct image *image, const uint64_t *frames,
                     size_t count, uint64_t time, uint32_t *sites);

/* For the sample that `reader` has just read. */
struct stack_top resolve_top(struct resolver *resolver, const struct image *image,
                             const struct block_reader *reader);
