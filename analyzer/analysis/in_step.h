/* Whether samples that could not be taken at random times fell in step with the program. */
#pragma once

#include "analyzer/load/profile.h"

/* NULL if nothing suggests it. The caller frees it. */
char *in_step_warning(const struct profile *profile);
