/* Puts what the kernel counted, and no sample explains, under <Unsampled>: start-up before the
 * runtime, threads too short for the timer, programs that could not be profiled, lost samples. */
#pragma once

#include "analyzer/load/profile.h"

/* Call once, when the samples are loaded. Adds to the tree, the total and the processes. */
void add_unsampled(struct profile *profile, const struct selection *selection,
                   const struct experiment *only);
