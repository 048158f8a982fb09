/* One web page that holds the profile and the code to explore it. See docs/guide/page.md. */
#pragma once

#include "analyzer/analysis/printing.h"

bool export_html(const struct analysis *analysis, FILE *out, GError **error);
