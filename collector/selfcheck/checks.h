/* The checks themselves. Each prints a line or more, and counts its verdicts in the checker. */
#pragma once

#include "collector/selfcheck/checker.h"

/* What needs no hardware counter: the clock, page faults, watchpoints and the stack walker. */
void check_basics(struct checker *checker);

/* Each event's total, and what sampling cycles does to a program. False if cycles cannot be had. */
bool check_totals(struct checker *checker);

/* Whether hardware events land on the instruction that caused them. */
void check_attribution(struct checker *checker);
