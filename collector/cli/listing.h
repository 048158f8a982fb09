/* `collect -h` alone: what this machine can count, and why anything is missing. */
#pragma once

#include "collector/plan/machine.h"

/* Writes to standard output. */
void listing_print(const struct machine *machine);
