/* Makes up for the time in which an event had no counter, as other events had their turn.
 *
 * A count is scaled by the whole time over the time with a counter. On a hybrid CPU the latter is
 * the sum over the metric's sources, one for each type of core. The ratio is that of the thread's
 * life since its youth: that of one sample's period would put each gap on whatever runs next. A
 * young thread has seen too few turns, perhaps none of its own, so all those of the run share one
 * ratio. */
#pragma once

#include "collector/runtime/source.h"

/* One metric's, in one thread. */
struct metric_times {
    uint64_t enabled, running; /* to the end of its youth */
    struct scaled_sums grown;  /* since then */
};

/* Gives a new sample of `sources[index]` its times, if it is to be scaled. One that `is_rest`
 * stands for what that source has counted after its last sample. */
void multiplexing_scale(const struct source *sources, uint32_t index, bool is_rest,
                        struct metric_times *times, struct sample *sample);

/* What a thread's samples lack at its end. Each was taken during a turn, when the ratio is low. */
uint64_t multiplexing_thread_shortfall(const struct source *sources, uint32_t metric,
                                       const struct metric_times *times);

/* What young threads' samples lack, by the ratio as it is now known. Gives each amount once. */
uint64_t multiplexing_take_shortfall(uint32_t metric);
