/* Tells whether a thread keeps step with the kernel's tick, which cannot be moved.
 *
 * Ticks sample a thread fairly if they know nothing of its schedule. Then they find it running as
 * often as its CPU time says, and as often on every third tick, say, as on the others. A thread
 * that wakes by the clock can break either rule. It is judged over spans that double in length, so
 * that one which only drifts past the tick is cleared in the end. Makes no system call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { RHYTHM_LONGEST_CYCLE = 25 }; /* in ticks */

/* Of one thread, since it began. */
struct rhythm_reading {
    uint64_t time, cpu_time;
    uint64_t sleeps, preemptions;
    uint64_t system_time; /* that the perf clock has missed; 0 without that clock */
};

struct tick_rhythm {
    uint64_t tick_length, span_length;
    struct rhythm_reading start; /* of the span */
    uint64_t first_hit_time;
    uint32_t hits, kernel_hits;
    /* For each length of cycle in turn, the hits at each of its ticks. */
    uint32_t folded[RHYTHM_LONGEST_CYCLE * (RHYTHM_LONGEST_CYCLE + 1) / 2];
};

void rhythm_start(struct tick_rhythm *rhythm, uint64_t tick_length, struct rhythm_reading now);

/* A tick has found the thread running. Returns whether it is time to judge the span. */
bool rhythm_hit(struct tick_rhythm *rhythm, uint64_t time, bool is_in_kernel);

/* Whether the span up to `time` is long enough to show anything. */
bool rhythm_can_judge(const struct tick_rhythm *rhythm, uint64_t time);

/* Whether the span up to `now` was in step. Begins the next. */
bool rhythm_judge(struct tick_rhythm *rhythm, struct rhythm_reading now);
