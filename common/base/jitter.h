/* Chooses sampling periods that do not fall in step with a program's loop.
 *
 * Samples at a fixed period see a loop of the same period at one point only. So a period is drawn
 * at random around the one that was asked for, and a sample weighs the period that it really had.
 * Safe in a signal handler. */
#pragma once

#include "common/base/bytes.h"

#include <stdbool.h>

/* Any value is a good seed. */
static inline uint64_t jitter_next(uint64_t *seed)
{
    return mix64(*seed += UINT64_C(0x9e3779b97f4a7c15));
}

/* Below this, too few numbers around a period of events lack small factors. */
enum { JITTER_SMALL_PERIOD = 32 };

/* For a source that draws again and again: evenly within half of `mean`, and at least `least`.
 * A few samples share each draw, so a number of events also avoids the factors of short loops. */
static inline uint64_t jitter_period(uint64_t *seed, uint64_t mean, uint64_t least, bool is_time)
{
    const uint64_t room = excess(mean, least);
    const uint64_t reach = room < mean / 2 ? room : mean / 2;
    uint64_t period = mean - reach + jitter_next(seed) % (2 * reach + 1);
    while (!is_time && mean >= JITTER_SMALL_PERIOD && !(period % 2 && period % 3 && period % 5))
        period++;
    return period;
}
