/* Samples the kernel's work for a program that has the runtime in it, from outside.
 *
 * The runtime sees a system call only once it has returned. So a clock of ours fires in kernel
 * mode, and takes the kernel's call chain together with a copy of the user stack. A thread of ours
 * walks the copy and logs both. The clock raises no signal, and its rings are mapped only here, so
 * no process of the program can see a kernel address, whatever becomes of its privileges. */
#pragma once

#include "collector/record/run.h"

struct kernel_sampler;

/* `pid` is our child, which has yet to exec. The run must outlive the result, which is NULL if the
 * run has no kernel log or the kernel refuses. */
struct kernel_sampler *kernel_sampler_start(const struct live_run *recorded, pid_t pid);

/* Logs what is left, and frees it. Accepts NULL. */
void kernel_sampler_stop(struct kernel_sampler *sampler);
