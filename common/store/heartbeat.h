/* When a run's program last existed, which is how long its unfinished waits have lasted.
 *
 * A deadlocked program writes nothing, and collect may be killed with it. So collect keeps the time
 * in a file of the run, and brings it up to date until the program has ended. */
#pragma once

#include <stdint.h>

struct heartbeat;

/* NULL if the file cannot be made. Call with all signals blocked. */
struct heartbeat *heartbeat_start(const char *experiment, const char *run_name);

/* Writes the time once more. Accepts NULL. */
void heartbeat_stop(struct heartbeat *heartbeat);

/* On the run's monotonic clock; 0 if there is no such file, or it is damaged. */
uint64_t heartbeat_read(const char *experiment, const char *run_name);
