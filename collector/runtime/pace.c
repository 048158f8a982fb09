#include "collector/runtime/pace.h"

enum { MOST_FAILURES = 1 /* in a row, before a rate is taken to be of another loop */ };

#define FASTEST_RATE 16.0
#define SLOPE_TOLERANCE 0.1

/* The lower of two in the middle; 0 of none. */
static double median_of_positive(const double *values, uint32_t count)
{
    uint32_t positive = 0;
    for (uint32_t i = 0; i < count; i++)
        positive += values[i] > 0;
    double median = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t below = 0;
        for (uint32_t j = 0; j < count; j++)
            below += values[j] > 0 && values[j] < values[i];
        if (2 * below < positive && values[i] > median)
            median = values[i];
    }
    return median;
}

static double growth(const struct pace_sight *from, const struct pace_sight *to, uint32_t word)
{
    return (double)(int64_t)(to->words[word] - from->words[word]);
}

static double slope(const struct pace_sight *from, const struct pace_sight *to, uint32_t word)
{
    return growth(from, to, word) / (double)(to->accesses - from->accesses);
}

static double measure(const struct pace_sight before[PACE_SIGHTS], const struct pace_sight *after,
                      uint64_t gap)
{
    double rates[PACE_WORDS] = {0};
    for (uint32_t word = 0; word < PACE_WORDS; word++) {
        const double first = slope(&before[0], &before[1], word),
                     second = slope(&before[1], &before[2], word);
        if (__builtin_fabs(first - second) >= SLOPE_TOLERANCE * __builtin_fabs(first))
            continue;
        const double seen = (double)(after->accesses - before[2].accesses);
        const double missed =
            growth(&before[2], after, word) / slope(&before[0], &before[2], word) - seen;
        if (missed > seen * SLOPE_TOLERANCE && missed < FASTEST_RATE * (double)gap)
            rates[word] = missed / (double)gap;
    }
    const bool is_counter = slope(&before[0], &before[1], PACE_VARIABLE) ==
                            slope(&before[1], &before[2], PACE_VARIABLE);
    return is_counter && rates[PACE_VARIABLE] > 0 ? rates[PACE_VARIABLE]
                                                  : median_of_positive(rates, PACE_WORDS);
}

bool pace_see(struct pace *pace, const struct pace_sight *sight, uint64_t gap)
{
    double rate = 0;
    if (gap && pace_is_ready(pace)) {
        rate = measure(pace->sights, sight, gap);
        pace->failures = rate > 0 ? 0 : pace->failures + 1;
        if (rate > 0 || pace->failures > MOST_FAILURES)
            pace->rate = rate;
    }
    pace->sight_count = gap ? 1 : pace->sight_count + 1;
    pace->sights[0] = pace->sights[1];
    pace->sights[1] = pace->sights[2];
    pace->sights[2] = *sight;
    return rate > 0;
}
