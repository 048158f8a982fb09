/* Periods for events that threads inherit, which nothing can change once they are open. Each is
 * drawn once for the run, from among those that a loop is least likely to keep step with. */
#pragma once

#include <stdint.h>

/* Within a tenth of `asked` nanoseconds, and far from every simple ratio to a round time. */
uint64_t period_of_time(uint64_t asked, uint64_t seed);

/* A prime near `asked`. Where none is near, 1: every event is then sampled. */
uint64_t period_of_events(uint64_t asked, uint64_t seed);

/* The first that is not below `number`. */
uint64_t prime_from(uint64_t number);
