/* A flame graph of the sort metric, as one picture. See docs/guide/page.md. */
#pragma once

#include "analyzer/analysis/analysis.h"

/* The sort metric must not be a ratio. */
bool export_svg(struct analysis *analysis, FILE *out, GError **error);
