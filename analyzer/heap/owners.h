/* Says which allocation site the heap address of a sample belonged to when the sample was taken.
 * Filters do not apply to the allocations. Memory follows the samples with such an address. */
#pragma once

#include "analyzer/stacks/profile.h"

struct heap_owner {
    const char *name; /* its function and line; equal names are one pointer */
    const struct load_object *object;
};

struct heap_owners;

/* `options` says how stacks are to be read. Without -H, no address has an owner. */
struct heap_owners *heap_owners_new(const struct catalog *catalog, struct load_options options);
void heap_owners_free(struct heap_owners *owners);

/* NULL if the address was in no recorded block. */
const struct heap_owner *heap_owner_of(const struct heap_owners *owners, const struct image *image,
                                       const struct sample *sample);
