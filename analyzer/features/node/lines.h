/* Decodes V8's tables, from an offset in its code to a line and the calls that are inlined there.
 * What does not add up gets no line. */
#pragma once

#include "analyzer/symbols/jit_table.h"

/* For code whose detail is a struct v8_code. */
extern const struct jit_describer v8_describer;
