/* How a metric is spread across ranks. */
#pragma once

#include "analyzer/analysis/printing.h"

/* Adds the number of selected ranks and, if there are several, the spread of their totals. */
void describe_ranks(const struct analysis *analysis, struct report_facts *facts);
