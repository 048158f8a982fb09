/* One event's sources, before they join the plan. */
#pragma once

#include "collector/plan/machine.h"
#include "collector/plan/options.h"
#include "collector/protocol/ring.h"
#include "common/store/manifest.h"

enum { WATCHPOINTS = 4 };

struct draft {
    struct source_settings sources[MAX(MAX_CORE_TYPES, WATCHPOINTS)];
    uint32_t count;
    enum cause cause;
    enum precision precision;
};

/* An automatic period starts at `least`. Where one must be fixed, `usual` gives about INTERVAL_ON.
 * Both are primes, so as not to beat with a loop. */
struct period_range {
    uint64_t least, usual;
};

/* Never a frequency or PERF_SAMPLE_PERIOD: with those, a software event samples every occurrence.
 */
static inline struct source_settings counter_source(struct perf_event_attr attr,
                                                    const struct event_request *request,
                                                    struct period_range range)
{
    attr.size = sizeof attr;
    attr.disabled = attr.exclude_kernel = attr.exclude_hv = 1;
    attr.wakeup_events = 1; /* also keeps the kernel from batching PEBS records */
    attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_READ;
    attr.read_format = RING_READ_FORMAT;
    attr.sample_period =
        request->period ? request->period : (range.usual * request->interval / INTERVAL_ON) | 1;
    /* A period that was asked for may be below what an automatic one would dare. */
    const uint64_t least =
        request->period ? MIN(range.least, (request->period + 1) / 2) : range.least;
    return (struct source_settings){
        .attr = attr, .target_interval = request->interval, .least_period = least};
}
