/* Makes up for the time in which an event had no counter, as other events had their turn.
 *
 * A count is scaled by the whole time over the time with a counter. On a hybrid CPU the latter is
 * the sum over the metric's sources, one for each type of core. The ratio is that of the thread's
 * life so far: that of one sample's period would put each gap on whatever runs next. A young thread
 * has seen too few turns, perhaps none of its own, so all those of the run share one ratio. */
#pragma once

#include "collector/runtime/source.h"

/* One metric's, in one thread. */
struct metric_times {
    uint64_t enabled, running;
};

/* Gives a new sample of `sources[index]` its times, if it is to be scaled. */
void multiplexing_scale(const struct source *sources, uint32_t index, struct metric_times *times,
                        struct sample *sample);

/* The same for what that source has counted after its last sample. Unless the sources are the
 * calling thread's own, their rings may vanish at any moment, and are left alone. */
void multiplexing_scale_rest(const struct source *sources, uint32_t index, bool is_own,
                             struct metric_times *times, struct sample *rest);

/* Call it before that, in the thread itself. If some source has no descriptor it sleeps for a
 * moment, since the kernel notes an event's times in its ring's header when the thread wakes. */
void multiplexing_prepare_end(const struct source *sources);

/* What young threads' samples lack, by the ratio as it is now known. Gives each amount once. */
uint64_t multiplexing_take_shortfall(uint32_t metric);
