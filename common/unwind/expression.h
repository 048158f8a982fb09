/* Evaluates the DWARF expressions of call-frame information. Safe in a signal handler. */
#pragma once

#include "common/unwind/registers.h"
#include "common/unwind/target.h"

#include <dwarf.h>

/* The stack starts with *first on it, or empty if that is NULL. False if the expression is unsound,
 * runs too long, or needs a register or memory that is not to be had. */
bool expression_evaluate(struct cursor expression, const uint64_t *first,
                         struct walk_target *target, const struct registers *registers,
                         uint64_t *result);
