/* Chooses among a thread's waits, so that the sum of the weights is unbiased for any set of stacks.
 *
 * Short waits are laid end to end, and one point is chosen at random in each stretch as long as the
 * threshold. So a thread's total is right to within one threshold, and a loop cannot fall in step.
 */
#pragma once

#include <stdint.h>

enum wait_series { SERIES_LOCKS, SERIES_BLAME, SERIES_IO, WAIT_SERIES };

/* Both 0 if the wait is not chosen. */
struct weights {
    uint64_t time, count;
};

struct weights weights_choose(enum wait_series series, uint64_t time, uint64_t threshold);

/* From a sequence of the thread's own. */
uint64_t weights_random(void);

void weights_after_fork(void);
