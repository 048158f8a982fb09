/* Decides whether a program is sampled from outside, and whether that can be done as asked. */
#pragma once

#include "collector/plan/plan.h"
#include "collector/protocol/program.h"

bool outside_is_allowed(void);

/* Why such a program is to be sampled from outside, or NULL. */
const char *outside_reason(struct program_facts facts);

/* In place of plan_make, for options whose `outside` is set. */
bool outside_plan(const struct options *asked, const struct machine *machine, struct plan *made,
                  GError **error);
