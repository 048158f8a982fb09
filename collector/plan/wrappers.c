#include "collector/plan/wrappers.h"

#include "common/format/heap_format.h"
#include "common/format/wait_format.h"

enum recorder { LOCK_WAITS, IO_WAITS, HEAP, JAVA_HEAP };

static const struct {
    const char *name;
    enum recorder recorder;
    bool is_time;
} metrics[WRAPPED_METRICS] = {
    [WRAPPED_SYNC_WAIT] = {SYNC_WAIT_NAME, LOCK_WAITS, true},
    [WRAPPED_SYNC_COUNT] = {SYNC_COUNT_NAME, LOCK_WAITS, false},
    [WRAPPED_SYNC_BLAME] = {SYNC_BLAME_NAME, LOCK_WAITS, true},
    [WRAPPED_IO_WAIT] = {IO_WAIT_NAME, IO_WAITS, true},
    [WRAPPED_IO_READ] = {IO_READ_NAME, IO_WAITS, false},
    [WRAPPED_IO_WRITTEN] = {IO_WRITTEN_NAME, IO_WAITS, false},
    [WRAPPED_ALLOC_BYTES] = {ALLOC_BYTES_NAME, HEAP, false},
    [WRAPPED_ALLOC_COUNT] = {ALLOC_COUNT_NAME, HEAP, false},
    [WRAPPED_LEAK_BYTES] = {LEAK_BYTES_NAME, HEAP, false},
    [WRAPPED_PEAK_BYTES] = {PEAK_BYTES_NAME, HEAP, false},
    [WRAPPED_JAVA_BYTES] = {JAVA_BYTES_NAME, JAVA_HEAP, false},
    [WRAPPED_JAVA_COUNT] = {JAVA_COUNT_NAME, JAVA_HEAP, false},
};

struct recorder_use {
    bool is_on;
    uint64_t period;     /* 0 if it varies */
    const char *variant; /* as in collector/variants.mk */
};

static struct recorder_use use_of(const struct options *asked, enum wrapper_metric metric)
{
    switch (metrics[metric].recorder) {
    case LOCK_WAITS:
        return (struct recorder_use){asked->has_lock_waits, asked->lock_threshold, "-waits"};
    case IO_WAITS:
        return (struct recorder_use){asked->has_io_waits, asked->io_threshold, "-waits"};
    case HEAP:
    case JAVA_HEAP:
        return (struct recorder_use){
            asked->heap_interval && (metrics[metric].recorder == HEAP || asked->has_java_stacks),
            asked->is_heap_paced ? 0 : asked->heap_interval, "-heap"};
    }
    g_assert_not_reached();
}

const char *wrappers_variant(const struct options *asked, bool needs_restarts)
{
    const char *variant = "";
    for (enum wrapper_metric i = 0; i < WRAPPED_METRICS; i++) {
        const struct recorder_use use = use_of(asked, i);
        if (use.is_on)
            variant = !*variant || g_str_equal(variant, use.variant) ? use.variant : "-all";
    }
    if (!needs_restarts || g_str_equal(variant, "-waits")) /* which has them */
        return variant;
    return *variant ? "-all" : "-restarts";
}

bool wrappers_plan(const struct options *asked, struct plan *made, GError **error)
{
    /* Most programs start no JVM, so no run is refused for the sake of Java's metrics. */
    uint32_t needed = made->metric_count, for_java = 0;
    for (enum wrapper_metric i = 0; i < WRAPPED_METRICS; i++)
        *(metrics[i].recorder == JAVA_HEAP ? &for_java : &needed) += use_of(asked, i).is_on;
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
        .heap_begins_exact = asked->is_heap_paced,
        .has_java_heap = for_java && needed + for_java <= MAX_METRICS};
    for (enum wrapper_metric i = 0; i < WRAPPED_METRICS; i++) {
        if (!use_of(asked, i).is_on ||
            (metrics[i].recorder == JAVA_HEAP && !made->wrappers.has_java_heap))
            continue;
        made->wrappers.metric[i] = made->metric_count;
        made->metrics[made->metric_count++] = (struct recorded_metric){
            g_strdup(metrics[i].name), metrics[i].is_time,      CAUSE_OTHER,
            PRECISION_EXACT,           use_of(asked, i).period, false};
    }
    return true;
}
