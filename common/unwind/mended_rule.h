/* The tables' rule, corrected where toolchains are known to write tables that hold at calls but not
 * at every instruction. Safe in a signal handler, with the stack that code analysis needs. */
#pragma once

#include "common/base/eh_frame.h"
#include "common/unwind/rule.h"

/* For a frame that runs `pc` next, in `function`, which lies in `text`. */
struct rule mended_rule(const struct frame_description *function, const struct span *text,
                        uint64_t pc, bool is_return_address);
