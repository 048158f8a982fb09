/* A POSIX timer on one thread's CPU clock, which fires at each kernel tick that the thread runs.
 *
 * Beside the perf clock, which sees only user mode, it supplies system time: whatever the thread's
 * CPU clock has gained beyond the user samples, charged where a tick finds the thread in the
 * kernel. Without the perf clock it supplies all the time. */
#pragma once

#include "collector/runtime/tick_rhythm.h"
#include "common/format/sample.h"

#include <signal.h>
#include <stdbool.h>

struct cpu_timer {
    bool is_running, is_alone;
    int id;
    int64_t last_hit_cpu_time;
    uint64_t period;   /* the perf clock's present one, if there is that clock */
    int64_t explained; /* the reading of the thread's CPU clock that samples account for */
    uint64_t last_system_time;
    bool is_ahead; /* samples claim more than the clock has, as when a hypervisor steals time */
    uint64_t hits_since_sample;
    long sleeps, preemptions; /* at the last look */
    uint64_t system_weight;   /* of its samples, beside the perf clock */
    uint64_t in_step; /* time that was sampled in step with the thread, for the caller to take */
    struct tick_rhythm rhythm;
};

/* For the calling thread, `tid`. `first_period` is the perf clock's, or 0. Returns 0 or an error
 * number. */
int cpu_timer_start(struct cpu_timer *timer, pid_t tid, uint64_t period, uint64_t first_period,
                    uint64_t cpu_time, bool is_alone);

/* Judges the last ticks too, so `in_step` may grow. */
void cpu_timer_stop(struct cpu_timer *timer);

bool cpu_timer_sent(const siginfo_t *info);

/* Accounts for an overflow of the perf clock. False if the thread did not get that time. */
bool cpu_timer_admit(struct cpu_timer *timer, uint64_t weight, uint64_t next_period);

/* At a tick: fills in the metric and weight of a sample, if one is due. A tick that fell in our own
 * handler is no place for the program's system time. */
bool cpu_timer_tick(struct cpu_timer *timer, uint64_t now, bool fell_in_handler,
                    struct sample *sample);

/* For a timer that is alone: the time that no sample accounts for yet, if it is a period or more.
 */
uint64_t cpu_timer_rest(const struct cpu_timer *timer);
