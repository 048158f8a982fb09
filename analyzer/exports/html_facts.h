/* What the page and the picture take from the reports, so that they all say the same. */
#pragma once

#include "analyzer/analysis/printing.h"

/* The lines of -overview, warnings included: a list of [label, text], both printable. */
json_t *overview_lines(const struct analysis *analysis);

/* page/state.js has the same. */
enum noise_mark { EXCLUSIVE_DIFFERS = 1, INCLUSIVE_DIFFERS = 2, HAS_RISEN = 4, HAS_FALLEN = 8 };

/* The verdicts of -functions under -compare: for each function of the view, in which ways `side`
 * differs from the first by more than noise. The caller frees it with g_free. */
uint8_t *significant_functions(const struct analysis *analysis, const struct metric *metric,
                               uint32_t side);
