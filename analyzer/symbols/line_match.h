/* Which lines of an edited file are which lines of the original, whatever their indentation. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* For each line of `edited`, by its number from 1: its number in `original`, or 0 if it is new or
 * has changed. Both are arrays of strings. The caller frees the result. */
uint32_t *match_lines(const GPtrArray *original, const GPtrArray *edited);
