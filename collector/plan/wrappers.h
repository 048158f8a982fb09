/* The part of the plan that -s, -i and -H make: their metrics, and the runtime's settings. */
#pragma once

#include "collector/plan/plan.h"

/* Adds to a plan that has all its other metrics. */
bool wrappers_plan(const struct options *asked, struct plan *made, GError **error);

/* What follows "libstacktally" in the name of the runtime that has the wrappers needed. */
const char *wrappers_variant(const struct options *asked, bool needs_restarts);
