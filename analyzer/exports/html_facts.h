/* What the page and the picture take from the reports, so that they all say the same. */
#pragma once

#include "analyzer/reports/analysis.h"

/* The lines of -overview, warnings included: a list of [label, text], both printable. */
json_t *overview_lines(struct analysis *analysis);

/* The marks of -functions under -compare: for each function of the view, a bit for each flavour in
 * which `side` differs from the first by more than noise. The caller frees it with g_free. */
uint8_t *significant_functions(struct analysis *analysis, const struct metric *metric,
                               uint32_t side);
