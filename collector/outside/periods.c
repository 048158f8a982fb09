#include "collector/outside/periods.h"

#include "common/base/jitter.h"

#include <glib.h>

enum {
    ROUND_TIME = 50000, /* nanoseconds; the beats that people choose are simple ratios of it */
    CANDIDATES = 64,
    LONGEST_PATTERN = 512,
    LEAST_PRIME = 5,
    LARGEST_FACTOR_TRIED = 1 << 16,
};

/* The nearest that a few periods come to a whole number of round times, for how few they are. */
static uint64_t distance_from_round(uint64_t period)
{
    uint64_t least = UINT64_MAX;
    for (uint64_t count = 1; count <= LONGEST_PATTERN; count++) {
        const uint64_t rest = period % ROUND_TIME * count % ROUND_TIME;
        least = MIN(least, count * MIN(rest, ROUND_TIME - rest));
    }
    return least;
}

uint64_t period_of_time(uint64_t asked, uint64_t seed)
{
    uint64_t best = asked;
    for (int i = 0; i < CANDIDATES; i++) {
        const uint64_t period = asked - asked / 10 + jitter_next(&seed) % (asked / 5 + 1);
        if (distance_from_round(period) > distance_from_round(best))
            best = period;
    }
    return best;
}

static bool has_factor(uint64_t number)
{
    for (uint64_t factor = 2; factor * factor <= number && factor < LARGEST_FACTOR_TRIED; factor++)
        if (number % factor == 0)
            return true;
    return false;
}

uint64_t prime_from(uint64_t number)
{
    while (has_factor(number))
        number++;
    return number;
}

uint64_t period_of_events(uint64_t asked, uint64_t seed)
{
    return asked < LEAST_PRIME
               ? 1
               : prime_from(asked - asked / 5 + jitter_next(&seed) % (asked / 5 * 2 + 1));
}
