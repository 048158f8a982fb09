/* Turns call-frame information into a rule. Safe in a signal handler.
 *
 * This reads the forms that compilers emit for ordinary functions. Anything else, such as the
 * expressions of a PLT, is RULE_COMPLEX and left to full_step. */
#pragma once

#include "common/base/eh_frame.h"
#include "common/unwind/rule.h"

/* The rule in force at `pc`, which `description` covers. */
struct rule table_rule(const struct frame_description *description, uint64_t pc);
