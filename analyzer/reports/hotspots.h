/* The user's own lines, each with the cost of the library calls that it makes. */
#pragma once

#include "analyzer/analysis/printing.h"

/* The sorted table of -hotspots, with at most `limit` spots, or all for 0. It has no total. The
 * subject of a plain row is a struct frame, and its calls follow it, the costliest first. Their
 * subjects are frames too. */
struct report_table *hotspot_table(const struct analysis *analysis, size_t limit);

/* The frame of its first spot that is the user's own code, or NULL. */
const struct frame *hottest_own_frame(const struct report_table *hotspots);

/* What would give that frame a line; NULL if it has one, or is NULL. The caller frees it. */
char *advice_for_lines(const struct frame *frame);

/* With that advice. */
void print_hotspots(const struct analysis *analysis, struct report_table *hotspots);
