/* Tells when the samples after a rest do not stand for what the rest has hidden.
 *
 * A rest ends at a random time, and not at a random access. So where a slow stretch and a fast one
 * alternate, it nearly always ends in the slow one, which would be given the accesses of both. The
 * sign of that is a place at which far more rests end than its share of the samples explains. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { BIAS_PLACES = 16 }; /* any more share the last entry */

/* Zero is a new one. Only samples that are free of bias are counted. */
struct watch_bias {
    struct place_tally {
        uint64_t place, rests, samples;
    } places[BIAS_PLACES];
    uint64_t rests, samples;
    bool is_biased; /* since the last rest */
};

void watch_bias_see(struct watch_bias *bias, uint64_t place, bool follows_rest);
