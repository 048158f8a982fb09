/* The first screen: the overview, the findings, the hot spots, the functions and what to type next.
 * report_default prints it, and the page opens on the same. */
#pragma once

#include "analyzer/analysis/printing.h"

/* An object with three lists. `function` is a whole name, `file` a path, and `next` a command; what
 * is not known is null. A percentage is of the sort metric; of compared experiments, in the last.
 *   findings: kind, function, file, line, percent, text, next
 *   hotspots: function, file, line, percent, and calls: a list of name and percent
 *   hints:    text, next */
json_t *summary_for_page(const struct analysis *analysis);
