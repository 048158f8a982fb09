/* Sums, for each site, what its samples say of how their registers have moved. */
#pragma once

#include "common/format/format.h"

#include <glib.h>

/* See `leaps` in struct sample. */
struct leap_counts {
    uint64_t samples, of_sign[LEAP_SIGNS][LEAP_REGISTERS];
};

/* A table from a site's number to its struct leap_counts. */
GHashTable *leap_counts_new(void);
void leap_counts_add(GHashTable *all, uint32_t site, uint64_t leaps);

/* Adds one loader's to the profile's, and frees them. */
void leap_counts_absorb(GHashTable *whole, GHashTable *part);
