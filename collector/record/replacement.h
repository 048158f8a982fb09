/* What -O must spare: an experiment that is still being written, and the files that a user has put
 * into one. */
#pragma once

#include <stdbool.h>

bool experiment_is_in_use(const char *experiment);

/* Moves all but our own files to the same places in `successor`, and says so. False, after a
 * warning, if some had to stay. */
bool replacement_carry(const char *former, const char *successor, bool is_quiet);
