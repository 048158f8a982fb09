#include "collector/runtime/own_cost.h"

#include "collector/runtime/passing_thread.h"
#include "collector/runtime/sampler.h"

#include <sys/resource.h>

struct cost {
    uint64_t cpu_time, faults;
};

static THREAD_LOCAL struct cost at_begin; /* its time is 0 outside our work */

static struct cost cost_so_far(void)
{
    struct rusage usage = {0};
    SYS(SYS_getrusage, RUSAGE_THREAD, &usage);
    return (struct cost){sys_clock(CLOCK_THREAD_CPUTIME_ID), (uint64_t)usage.ru_minflt};
}

void own_cost_begin(void)
{
    if (!at_begin.cpu_time)
        at_begin = cost_so_far();
}

static bool counts_minor_faults(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
                                                attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN);
}

void own_cost_end(struct thread *thread)
{
    const struct cost begun = at_begin;
    at_begin.cpu_time = 0;
    if (!begun.cpu_time || !thread || !runtime_is_recording())
        return;
    const struct control *control = runtime.control;
    const struct cost now = cost_so_far();
    if (control->clock_period) /* nearly all of it is in system calls and faults */
        sampler_tally(thread, TALLY_OVERHEAD, METRIC_SYSTEM,
                      excess(now.cpu_time, begun.cpu_time) + passing_threads_take_time());
    for (uint32_t i = 0; i < runtime.source_count; i++)
        if (counts_minor_faults(&runtime.sources[i].attr))
            sampler_tally(thread, TALLY_OVERHEAD, runtime.sources[i].metric,
                          excess(now.faults, begun.faults));
}
