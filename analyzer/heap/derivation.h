/* Reads a sample block as if each allocation had been recorded with all four of the heap's metrics.
 * So whatever loads or sums samples needs to know nothing more of the heap. */
#pragma once

#include "analyzer/heap/fates.h"
#include "analyzer/input/block_reader.h"

enum { DERIVED_METRICS = 3 };

struct derivation {
    const struct image *image;
    const struct heap_fates *fates; /* NULL if there is nothing to derive */
    uint32_t recorded_metric, metrics[DERIVED_METRICS];
    uint64_t pending[DERIVED_METRICS]; /* the weights still to come for the last allocation */
};

/* Call for each block, with its place. Returns the number of damaged heap blocks that are to be
 * counted along with it. */
uint32_t derivation_start(struct derivation *derivation, const struct image *image,
                          struct block_place place);

/* In place of block_reader_next. */
enum record_type derivation_next(struct derivation *derivation, struct block_reader *reader);
