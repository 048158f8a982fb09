#include "collector/runtime/multiplexing.h"

#include "collector/runtime/runtime.h"

enum { YOUTH = 100 * NS_PER_MS }; /* some 25 turns or more */

/* False if a source cannot be read. */
static bool read_times(const struct source *sources, uint32_t metric, const struct source *fresh,
                       struct metric_times *times)
{
    uint64_t longest = 0;
    *times = (struct metric_times){0};
    for (const struct source *source = sources; source < sources + runtime.source_count; source++) {
        struct counter_reading reading = source->last;
        if (!source->ring.header || source->settings->metric != metric)
            continue;
        if (source != fresh && !source_read(source, &reading)) {
            if (!source->has_final || !runtime.control->is_multiplexed)
                return false;
            reading = source->final;
            longest = reading.time_enabled > longest ? reading.time_enabled : longest;
        }
        /* They start one after the other, so the shortest time is the one that all have covered. */
        if (!times->enabled || (reading.time_enabled && reading.time_enabled < times->enabled))
            times->enabled = reading.time_enabled;
        times->running += reading.time_running;
    }
    times->enabled = longest > times->enabled ? longest : times->enabled;
    return true;
}

/* What the samples lack by that ratio. */
static uint64_t shortfall(struct scaled_sums sums, uint64_t enabled, uint64_t running)
{
    const struct sample all = {.flags = SAMPLE_MULTIPLEXED,
                               .weight = sums.counted,
                               .time_enabled = enabled,
                               .time_running = running};
    return running && is_multiplexed(enabled, running)
               ? excess(sample_scaled_weight(&all), sums.scaled)
               : 0;
}

static void scale(struct metric_times *times, const struct metric_times *now, struct sample *sample)
{
    struct counted_so_far *young = &runtime.control->counted[sample->metric];
    if (now && times->enabled >= YOUTH) {
        const uint64_t enabled = excess(now->enabled, times->enabled),
                       running = excess(now->running, times->running);
        if (running && is_multiplexed(now->enabled, now->running))
            sample_scale_within(sample, enabled, running, times->grown);
        times->grown.counted += sample->weight;
        times->grown.scaled += sample_scaled_weight(sample);
        return;
    }
    if (now) {
        young->time_enabled += now->enabled - times->enabled;
        young->time_running += now->running - times->running;
        times->enabled = now->enabled;
        times->running = now->running;
    }
    /* In the long run, no event waits longer than all the others run. */
    const uint64_t enabled = young->time_enabled, running = young->time_running,
                   most = running * (runtime.source_count + 1);
    if (running && is_multiplexed(enabled, running))
        sample_scale_within(sample, enabled < most ? enabled : most, running,
                            (struct scaled_sums){young->counted, young->scaled});
    young->counted += sample->weight;
    young->scaled += sample_scaled_weight(sample);
}

void multiplexing_scale(const struct source *sources, uint32_t index, bool is_rest,
                        struct metric_times *times, struct sample *sample)
{
    const struct source *fresh = is_rest ? NULL : &sources[index];
    struct metric_times now;
    if (!sources[index].settings->misses_cores)
        scale(times, read_times(sources, sample->metric, fresh, &now) ? &now : NULL, sample);
}

uint64_t multiplexing_thread_shortfall(const struct source *sources, uint32_t metric,
                                       const struct metric_times *times)
{
    struct metric_times now;
    if (!times->grown.counted || !read_times(sources, metric, NULL, &now) ||
        !is_multiplexed(now.enabled, now.running))
        return 0;
    return shortfall(times->grown, excess(now.enabled, times->enabled),
                     excess(now.running, times->running));
}

uint64_t multiplexing_take_shortfall(uint32_t metric)
{
    struct counted_so_far *young = &runtime.control->counted[metric];
    uint64_t scaled = young->scaled;
    const uint64_t lack = shortfall((struct scaled_sums){young->counted, scaled},
                                    young->time_enabled, young->time_running);
    return lack && atomic_compare_exchange_strong(&young->scaled, &scaled, scaled + lack) ? lack
                                                                                          : 0;
}
