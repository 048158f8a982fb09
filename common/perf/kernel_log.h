/* Gathers the kernel's part of samples during a run, and writes the file of kernel_stacks.h.
 *
 * Samples go to the file as they come. The addresses stay in this process's memory, which follows
 * the distinct call chains, and are turned into names at the end. */
#pragma once

#include "common/format/perf_record.h"

struct kernel_log;

/* NULL if the kernel hides its addresses from us, so that nothing could be named. */
struct kernel_log *kernel_log_open(const char *experiment, const char *run_name);

/* `frames` is the sample's user stack, innermost first, as a stream has it. Any thread may call it.
 */
void kernel_log_add(struct kernel_log *log, const struct perf_sample *recorded, uint64_t time,
                    const uint64_t *frames, uint32_t depth);

/* Call once nothing more is added. The file is completed in the background, since the kernel takes
 * 50 ms to list its symbols. A run with only a few samples is spared that, and gets no file.
 * kernel_log_close waits for it. Both accept NULL. */
void kernel_log_seal(struct kernel_log *log);
void kernel_log_close(struct kernel_log *log);
