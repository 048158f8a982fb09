/* collect --self-check: profiles loops with known answers, and prints one report. */
#pragma once

/* Returns the exit status: 0 if all that the machine has is right, and 1 if not. */
int self_check(void);
