/* The time that a hypervisor takes from this machine. The perf clock counts it as the running
 * thread's, and the kernel's CPU clocks do not. */
#pragma once

#include <stdint.h>

/* In nanoseconds, over all processors; the kernel tells them in steps of 10 ms. */
struct machine_time {
    uint64_t busy, stolen;
};

/* Since the machine started; zeros if the kernel does not say. */
struct machine_time machine_time_now(void);

struct machine_time machine_time_since(struct machine_time start);

/* The CPU time within `counted`, a total of the perf clock over a span in which the machine's times
 * grew by `span`. `known` is the kernel's total for some or all of the same threads, or 0. */
uint64_t without_stolen_time(uint64_t counted, uint64_t known, struct machine_time span);
