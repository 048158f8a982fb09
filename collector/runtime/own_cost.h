/* Charges to <Profiler-overhead> what the runtime spends while its thread is not being sampled: on
 * starting and ending the sampling of a process or a thread. */
#pragma once

struct thread;

/* The calling thread's sampling is off, and what follows is ours. The first call counts. */
void own_cost_begin(void);

/* Charges all since then to the thread, if it records. Needs all signals blocked. */
void own_cost_end(struct thread *thread);
