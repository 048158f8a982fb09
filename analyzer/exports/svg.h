/* A flame graph of the sort metric, as one picture. See docs/guide/page.md. */
#pragma once

#include "analyzer/analysis/printing.h"

/* The sort metric must not be a ratio. */
bool export_svg(const struct analysis *analysis, FILE *out, GError **error);
