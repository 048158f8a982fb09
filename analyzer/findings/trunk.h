/* The user's lines that most of some stacks go through. A cause such as a serial phase belongs to
 * one of those, and not to the line at which its time ends up. Only for this folder. */
#pragma once

#include "analyzer/findings/evidence.h"

/* Their struct frame, outermost first; empty if the stacks have none in common. `nodes` is an array
 * of uint32_t. */
GPtrArray *trunk_of(const struct evidence *evidence, const GArray *nodes);
