/* -fail_on_regression: whether a later side costs more than the first. */
#pragma once

#include "analyzer/analysis/printing.h"

/* Names the total and each function whose sort metric rose beyond noise and by more than `percent`,
 * and sets *is_found if there is one. Fails if the sides cannot be compared. */
bool gate_check(const struct analysis *analysis, double percent, bool *is_found, GError **error);
