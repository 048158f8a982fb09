/* Tries events on a thread of our own, before the program starts. That the kernel opens a hardware
 * event proves little: it may never get a counter, never count, or never interrupt. */
#pragma once

#include "collector/protocol/control.h"

#include <sched.h>

/* What one event did during a few milliseconds of varied work. */
struct exercise {
    bool has_run; /* false if it could not be tried: nothing is known then */
    bool had_counter, has_sampled;
    uint64_t count, nanoseconds;
};

/* Opens it, and closes it. Returns 0 or an error number. */
int trial_open(const struct source_settings *source);

/* `cpus` is where it can count, or NULL for anywhere. The work goes on until the first sample. With
 * `is_sure`, as for an event that any work causes, it goes on even while nothing is counted. */
struct exercise trial_exercise(const struct source_settings *source, const cpu_set_t *cpus,
                               bool is_sure);

/* Whether all of them have a counter at the same time. True if that cannot be tried. */
bool trial_fit(const struct source_settings *const sources[], uint32_t count,
               const cpu_set_t *cpus);
