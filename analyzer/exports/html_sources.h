/* The source text that a page carries: the lines around those that were sampled, of the heaviest
 * files, up to a fixed size. */
#pragma once

#include "analyzer/analysis/disclosure.h"
#include "analyzer/reports/grouping.h"

/* A list of SourceFile, as page/profile.js describes it. Appends to `file_numbers` a uint32_t for
 * each of the places: its index in the list, or UINT32_MAX. It obeys `disclosure`, and counts
 * there the files that it quotes. */
json_t *page_sources(const struct grouping *places, const struct order *order,
                     const struct disclosure *disclosure, GArray *file_numbers);
