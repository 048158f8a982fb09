/* Where a thread can get within a few instructions, without leaving its function. A call counts as
 * one instruction, so every distance is a least one. */
#pragma once

#include "common/base/bytes.h"

enum { MOST_SHIFTS = 12 };

struct ahead {
    /* Instructions up to and with the first that may leave; one more than the limit if none does.
     */
    uint32_t to_exit;
    /* The places within the limit that follow a change of the stack pointer, nearest first. */
    uint64_t shifts[MOST_SHIFTS];
    uint32_t shift_count;
    bool may_call;
};

/* From the instruction at `pc`, for at most `limit` of them. `function` may be empty. */
struct ahead look_ahead(const struct span *function, uint64_t pc, uint32_t limit);
