/* A flame graph of the sort metric, as one picture. See docs/page.md. */
#pragma once

#include "analyzer/reports/analysis.h"

/* Fails if the sort metric is a ratio. */
bool export_svg(struct analysis *analysis, FILE *out, GError **error);
