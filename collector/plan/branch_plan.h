/* The part of a plan that -b asks for. */
#pragma once

#include "collector/plan/plan.h"

/* Adds branch stacks to the samples of each hardware counter that the kernel grants them for. Fails
 * if there is none; or, with `is_strict`, unless it is all of them. */
bool plan_branch_stacks(const struct machine *machine, bool is_strict, struct plan *made,
                        GError **error);
