/* Reads a block of samples with whatever a feature derives from them, so that what loads or sums
 * samples needs to know nothing of that. One feature at most derives from an image. */
#pragma once

#include "analyzer/input/block_reader.h"
#include "analyzer/load/catalog.h"

/* Zero derives nothing. Free `state` with g_free. */
struct derivation {
    const struct deriver *deriver;
    void *state;
};

/* Call for each block. Returns the number of other blocks that were found to be damaged. */
static inline uint32_t derivation_start(struct derivation *derivation, const struct image *image,
                                        struct block_place place)
{
    uint32_t damaged_blocks = 0;
    g_clear_pointer(&derivation->state, g_free);
    FOR_FEATURES_WITH(deriver, feature) {
        if (!derivation->state)
            *derivation = (struct derivation){
                feature->deriver, feature->deriver->start(image, &place, &damaged_blocks)};
    }
    return damaged_blocks;
}

/* In place of block_reader_next. */
static inline enum record_type derivation_next(const struct derivation *derivation,
                                               struct block_reader *reader)
{
    return derivation->state ? derivation->deriver->next(derivation->state, reader)
                             : block_reader_next(reader);
}
