/* A flame graph of the sort metric, as one picture. See docs/page.md. */
#pragma once

#include "analyzer/reports/analysis.h"

/* The sort metric must not be a ratio. */
bool export_svg(struct analysis *analysis, FILE *out, GError **error);
