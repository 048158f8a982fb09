/* The tails of the normal distribution and of Student's t. */
#pragma once

#include <stdint.h>

/* The value that is exceeded with that chance, which is below a half. `freedom` is t's degrees of
 * freedom, or 0 for the normal distribution. */
double exceeded_with_chance(double chance, uint32_t freedom);
