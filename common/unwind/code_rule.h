/* Derives an unwind rule from machine code alone: no tables, symbols or function bounds.
 *
 * First it follows the control flow from the PC to a return, which must undo whatever the prologue
 * did. Where no return can be trusted (endless loops, paths that abort), it searches backwards for
 * the function's entry and follows the flow from there to the PC; a cold part is entered through
 * a jump to it. Work is bounded. The result can
 * be wrong, so callers check where it leads. Safe in a signal handler, with 64 KiB of stack. */
#pragma once

#include "common/base/bytes.h"
#include "common/unwind/rule.h"

/* RULE_ANALYSED or RULE_NONE, for a frame that runs `pc` next. */
struct rule code_rule(const struct span *code, uint64_t pc, bool is_return_address);

/* Only what a return reached without any call proves; for a fragment of generated code. */
struct rule code_rule_without_calls(const struct span *code, uint64_t pc);
