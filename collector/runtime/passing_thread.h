/* Opens files in a passing thread, which has descriptors of its own and shares all else with the
 * caller, who waits for it.
 *
 * A new descriptor takes the lowest free number. The program may have none free, and another of its
 * threads may be counting on that very one, or about to dup2 onto it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>

/* The thread has a copy of the descriptor table, with one number freed. False if no thread can be
 * made. Needs all signals blocked. */
bool with_spare_descriptor(void (*function)(void *), void *argument);

/* For a function that closes what it opens, and uses no other descriptor. It is called directly
 * where no other thread could notice, or none can be made. */
void with_unseen_descriptors(void (*function)(void *), void *argument);

/* The calling thread's usage, less its sleeps in waiting for these threads. */
struct rusage usage_without_passing_threads(void);

/* The CPU time that they have used for the calling thread since it last asked. */
uint64_t passing_threads_take_time(void);

void passing_threads_after_fork(void);
