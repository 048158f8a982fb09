/* Runs a few long jobs at once. */
#pragma once

#include <stddef.h>

/* Calls `function` on each element of the array `jobs`, and waits for all. The first runs in the
 * calling thread, and so does any for which no thread can be had. */
void run_in_parallel(void *function(void *job), void *jobs, size_t job_size, size_t count);
