/* Measures what one access to a watched variable costs here, which a hypervisor can make several
 * microseconds. */
#pragma once

#include "collector/plan/plan.h"

/* In nanoseconds; 0 if the plan watches nothing. */
uint64_t trap_cost_measure(const struct plan *made);
