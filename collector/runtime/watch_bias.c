#include "collector/runtime/watch_bias.h"

enum { TOLERATED_FACTOR = 2 };

void watch_bias_see(struct watch_bias *bias, uint64_t place, bool follows_rest)
{
    struct place_tally *tally = bias->places;
    while (tally < &bias->places[BIAS_PLACES - 1] && tally->place && tally->place != place)
        tally++;
    tally->place = place;
    if (follows_rest) {
        bias->rests++;
        tally->rests++;
        bias->is_biased =
            tally->rests * bias->samples > TOLERATED_FACTOR * bias->rests * tally->samples;
    } else if (!bias->is_biased) {
        bias->samples++;
        tally->samples++;
    }
}
