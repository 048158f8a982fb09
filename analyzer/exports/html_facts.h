/* What the page and the picture take from the reports, so that they all say the same. */
#pragma once

#include "analyzer/analysis/printing.h"

/* The lines of -overview, warnings included: a list of [label, text], both printable. */
json_t *overview_lines(const struct analysis *analysis);
