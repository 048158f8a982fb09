/* Walks a copied stack whose PC is older than its other registers.
 *
 * For a precise event the kernel replaces the PC by that of the event. The other registers are
 * those of the interrupt, some instructions later; or, depending on the CPU and the kernel, those
 * that the CPU saved just after the event. A recording does not say which, so both are tried, and a
 * walk counts only if its calls lead to its frames. The memory is always the interrupt's, so a
 * return address that the thread may have replaced by then needs more proof. */
#pragma once

#include "common/copies/copy_evidence.h"
#include "common/copies/copy_known.h"
#include "common/copies/copy_walk.h"

struct late_sample {
    uint64_t interrupted_pc;        /* from the call chain, or 0: perf's dwarf mode leaves it out */
    bool has_retired;               /* the PC is the event's own instruction, and not the next */
    struct late_evidence *evidence; /* of its event */
    struct known_calls *known;
};

/* As walk_copy. The stack is that of the event or of the interrupt. If neither can be had, it is
 * the event's PC under a GUESS_MARK. */
void walk_late_copy(const struct stack_copy *copy, struct late_sample sample, code_finder *find,
                    void *context, struct stack *stack);
