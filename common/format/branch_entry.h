/* Reads the third word of the kernel's struct perf_branch_entry, whose later fields older headers
 * lack. Only perf itself sets the bit for a branch that was not taken. Safe in a signal handler. */
#pragma once

#include "common/format/format.h"

/* Returns its enum branch_fact. */
static inline uint64_t branch_entry_facts(uint64_t word)
{
    const uint64_t extended_type = 15, first_new_type = 16;
    const uint64_t verdicts =
        word & (BRANCH_MISPREDICTED | BRANCH_PREDICTED | BRANCH_IN_TRANSACTION | BRANCH_ABORTED);
    const uint64_t cycles = word >> 4 & 0xffff, type = word >> 20 & 15, new_type = word >> 26 & 15;
    return verdicts | (word >> 33 & 1 ? BRANCH_NOT_TAKEN : 0) | cycles << BRANCH_CYCLES_SHIFT |
           (type == extended_type ? first_new_type + new_type : type) << BRANCH_TYPE_SHIFT;
}
