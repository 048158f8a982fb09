/* The part of the plan that -s, -i and -H make: their metrics, and the runtime's settings. */
#pragma once

#include "collector/plan/plan.h"

/* Adds to a plan that has all its other metrics. */
bool wrappers_plan(const struct options *asked, struct plan *made, GError **error);
