#include "collector/plan/wrappers.h"

#include "common/format/heap_format.h"
#include "common/format/wait_format.h"

static const struct {
    const char *name;
    char option;
    bool is_time;
} metrics[WRAPPED_METRICS] = {
    [WRAPPED_SYNC_WAIT] = {SYNC_WAIT_NAME, 's', true},
    [WRAPPED_SYNC_COUNT] = {SYNC_COUNT_NAME, 's', false},
    [WRAPPED_SYNC_BLAME] = {SYNC_BLAME_NAME, 's', true},
    [WRAPPED_IO_WAIT] = {IO_WAIT_NAME, 'i', true},
    [WRAPPED_IO_READ] = {IO_READ_NAME, 'i', false},
    [WRAPPED_IO_WRITTEN] = {IO_WRITTEN_NAME, 'i', false},
    [WRAPPED_ALLOC_BYTES] = {ALLOC_BYTES_NAME, 'H', false},
    [WRAPPED_ALLOC_COUNT] = {ALLOC_COUNT_NAME, 'H', false},
    [WRAPPED_LEAK_BYTES] = {LEAK_BYTES_NAME, 'H', false},
    [WRAPPED_PEAK_BYTES] = {PEAK_BYTES_NAME, 'H', false},
};

static bool is_on(const struct options *asked, char option)
{
    return option == 's'   ? asked->has_lock_waits
           : option == 'i' ? asked->has_io_waits
                           : asked->heap_interval != 0;
}

/* 0 if it varies. */
static uint64_t period_of(const struct options *asked, char option)
{
    return option == 's'          ? asked->lock_threshold
           : option == 'i'        ? asked->io_threshold
           : asked->is_heap_paced ? 0
                                  : asked->heap_interval;
}

bool wrappers_plan(const struct options *asked, struct plan *made, GError **error)
{
    uint32_t needed = made->metric_count;
    for (enum wrapper_metric i = 0; i < WRAPPED_METRICS; i++)
        needed += is_on(asked, metrics[i].option);
    if (needed > MAX_METRICS)
        return fail(error, FAILURE_USAGE,
                    "these options need %u metrics, and a run can record %d; record some events "
                    "of -h, or one of -s, -i and -H, in another run",
                    needed, MAX_METRICS);
    made->wrappers = (struct wrapper_settings){
        .has_lock_waits = asked->has_lock_waits,
        .has_io_waits = asked->has_io_waits,
        .lock_threshold = asked->lock_threshold,
        .io_threshold = asked->io_threshold,
        .heap_interval = asked->is_heap_paced ? FIRST_PACED_INTERVAL : asked->heap_interval,
        .longest_heap_interval = asked->heap_interval,
        .heap_begins_exact = asked->is_heap_paced};
    for (enum wrapper_metric i = 0; i < WRAPPED_METRICS; i++) {
        if (!is_on(asked, metrics[i].option))
            continue;
        made->wrappers.metric[i] = made->metric_count;
        made->metrics[made->metric_count++] =
            (struct recorded_metric){g_strdup(metrics[i].name),
                                     metrics[i].is_time,
                                     CAUSE_OTHER,
                                     PRECISION_EXACT,
                                     period_of(asked, metrics[i].option),
                                     false};
    }
    return true;
}
