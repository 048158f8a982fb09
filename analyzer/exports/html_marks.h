/* Which differences of a comparison exceed noise, by the tests of the text reports. */
#pragma once

#include "analyzer/reports/grouping.h"

/* page/state.js has the same. */
enum noise_mark { EXCLUSIVE_DIFFERS = 1, INCLUSIVE_DIFFERS = 2, HAS_RISEN = 4, HAS_FALLEN = 8 };

/* The verdicts of -functions under -compare: for each function of the view, in which ways `side`
 * differs from the first by more than noise. The caller frees it with g_free. */
uint8_t *significant_functions(const struct analysis *analysis, const struct metric *metric,
                               uint32_t side);

/* For each side after the first, its Marks as page/profile.js describes them. `places` has a frame
 * of the view with lines for each of the page's places. */
json_t *page_marks(const struct analysis *analysis, const struct metric *metric,
                   const GPtrArray *places);
