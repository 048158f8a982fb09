/* Decides whether a program is sampled from outside, and whether that can be done as asked. */
#pragma once

#include "collector/cli/plan.h"

/* Why the program at `path`, which has that obstacle, is to be sampled from outside; or NULL. */
const char *outside_reason(const struct machine *machine, const char *path, enum obstacle obstacle);

/* In place of plan_make, for options whose `outside` is set. */
bool outside_plan(const struct options *asked, const struct machine *machine, struct plan *made,
                  GError **error);
