/* Reads a block of samples with whatever a feature derives from them, so that what loads or sums
 * samples needs to know nothing of that. One feature at most derives from an image. */
#pragma once

#include "analyzer/input/block_reader.h"
#include "analyzer/load/catalog.h"
#include "analyzer/load/kernel_frames.h"

/* Zero derives nothing. Free `state` with g_free. */
struct derivation {
    const struct deriver *deriver;
    void *state;
    struct kernel_join kernel; /* the caller may set it for each block, after derivation_start */
};

/* Call for each block. Returns the number of other blocks that were found to be damaged. */
static inline uint32_t derivation_start(struct derivation *derivation, const struct image *image,
                                        struct block_place place)
{
    uint32_t damaged_blocks = 0;
    g_free(derivation->state);
    *derivation = (struct derivation){0};
    FOR_FEATURES_WITH(deriver, feature) {
        if (!derivation->state)
            *derivation = (struct derivation){
                feature->deriver, .state = feature->deriver->start(image, &place, &damaged_blocks)};
    }
    return damaged_blocks;
}

/* In place of block_reader_next. */
static inline enum record_type derivation_next(struct derivation *derivation,
                                               struct block_reader *reader)
{
    const bool joins = derivation->kernel.stacks;
    if (joins && kernel_join_continue(&derivation->kernel, reader))
        return RECORD_SAMPLE;
    const enum record_type type = derivation->state
                                      ? derivation->deriver->next(derivation->state, reader)
                                      : block_reader_next(reader);
    if (joins && type == RECORD_SAMPLE)
        kernel_join_begin(&derivation->kernel, reader);
    return type;
}
