/* What the page and the picture take from the reports, so that they all say the same. */
#pragma once

#include "analyzer/analysis/printing.h"

/* The lines of -overview, warnings included: a list of [label, text], both printable. */
json_t *overview_lines(const struct analysis *analysis);

/* That of summary_for_page, with printable strings, and with the advice on unnamed code among its
 * hints. It may load the samples again. */
json_t *page_summary(const struct analysis *analysis);
