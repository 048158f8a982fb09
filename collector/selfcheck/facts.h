/* What someone who reads a self-check needs to know of the machine. It names no host or user. */
#pragma once

#include "collector/plan/machine.h"

void facts_print(const struct machine *machine);
