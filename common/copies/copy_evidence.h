/* What the earlier samples of a precise event have shown of how late its registers and its copy of
 * the stack are. Zero is nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { LONGEST_LAG = 96 }; /* instructions */

struct late_evidence {
    /* How many more fitted the interrupt's PC alone than the event's alone. */
    int32_t for_interrupt;
    /* Walks from the event's PC; those that fitted only with later registers; those that failed. */
    uint32_t tried, fitted_later, failed;
    uint32_t failed_at[LONGEST_LAG + 1]; /* by the instructions from there to the function's exit */
};

/* Of a walk from the event's PC. `to_exit` is as in copy_ahead.h, and at most LONGEST_LAG. */
void evidence_note_walk(struct late_evidence *evidence, bool needed_later_registers);
void evidence_note_failure(struct late_evidence *evidence, uint32_t to_exit);

/* How many instructions the thread may run between an event and the copy of its stack. */
uint32_t evidence_lag(const struct late_evidence *evidence);

/* Whether the registers are the interrupt's, where no call chain gives its PC. */
bool evidence_shows_late_registers(const struct late_evidence *evidence);
