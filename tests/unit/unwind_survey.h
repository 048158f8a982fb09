/* Compares code analysis with a library's unwind tables, instruction by instruction.
 *
 * Two rules can be written differently and both be right, so they are compared by effect. Each
 * function is run on made-up register values along a path to every instruction, and there both
 * rules must yield the same PC, stack pointer, frame pointer and realignment base.
 * docs/internals/unwinding.md defines the groups. */
#pragma once

#include "common/unwind/walk.h"

enum survey_group { SURVEY_REACHABLE, SURVEY_RETURN_ADDRESSES, SURVEY_OTHER, SURVEY_GROUPS };

struct survey_score {
    uint64_t tried, agreed;
};

/* Tries a seeded one in `stride` of the instructions, and with `is_verbose` prints each miss. */
void survey_library(const struct code_object *library, uint32_t stride, bool is_verbose,
                    struct survey_score scores[SURVEY_GROUPS]);
