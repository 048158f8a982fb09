/* Recognises a watchpoint that fired between two rounds of x86's repeated string instructions. The
 * PC is then that of the instruction itself, and not of the next. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

/* `address` is where the watched bytes start. */
bool is_mid_instruction(const ucontext_t *context, const struct perf_event_attr *watch,
                        uint64_t address);
