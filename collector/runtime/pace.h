/* Measures how fast a loop accesses a variable while nothing watches it.
 *
 * A trap takes hundreds of times as long as a turn of the loop, so that pace cannot be had from the
 * watched time. But most loops have a word that grows steadily with the accesses, such as an index
 * or the variable itself. How far it has moved over a gap tells how many accesses were missed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    PACE_WORDS = 64,
    PACE_VARIABLE = PACE_WORDS - 1 /* which alone counts if it grows quite evenly */,
    PACE_SIGHTS = 3,
    PACE_LEAST_STEP = 200 /* accesses between two sights */
};

struct pace_sight {
    uint64_t accesses; /* that have been seen so far */
    uint64_t words[PACE_WORDS];
};

/* Zero is a new one. */
struct pace {
    struct pace_sight sights[PACE_SIGHTS]; /* the newest last */
    uint32_t sight_count;                  /* since the last gap */
    uint32_t failures;
    double rate; /* accesses a nanosecond in a recent gap; 0 if nothing told */
};

/* `gap` is the unwatched time since the last sight, in nanoseconds. True if `rate` is now that
 * gap's own. */
bool pace_see(struct pace *pace, const struct pace_sight *sight, uint64_t gap);

/* Whether a gap that began now could be measured. */
static inline bool pace_is_ready(const struct pace *pace)
{
    return pace->sight_count >= PACE_SIGHTS;
}
