/* Which mapping of one process image held an address at a given time. Immutable once built. */
#pragma once

#include "common/store/stream_index.h"

struct address_space {
    GArray *groups; /* of mappings that overlap each other, by address */
    GPtrArray *mappings;
};

/* `mappings`, of struct mapping, must outlive it. */
void address_space_init(struct address_space *space, const GArray *mappings);
void address_space_clear(struct address_space *space);

/* The latest mapping recorded by `time` that holds `address`, or NULL. Unless it is NULL,
 * *is_lasting is set if the answer is the same at any time. */
const struct mapping *address_space_find(const struct address_space *space, uint64_t address,
                                         uint64_t time, bool *is_lasting);
