#include "analyzer/features/waits/commands.h"
#include "analyzer/features/waits/wait_unfinished.h"
#include "common/format/wait_format.h"
#include "common/format/wall_format.h"

static const struct metric_traits metrics[] = {
    {SYNC_WAIT_NAME, .may_be_shown = true, .lasts = true, .counter = SYNC_COUNT_NAME},
    {IO_WAIT_NAME, .may_be_shown = true, .lasts = true},
    {SYNC_COUNT_NAME, .is_uneven = true},
    {IO_READ_NAME, .is_in_bytes = true},
    {IO_WRITTEN_NAME, .is_in_bytes = true},
    {.name = SYNC_BLAME_NAME},
    {WALL_NAME, .lasts = true},
    {.name = WALL_BLOCKED_NAME},
    {0},
};

/* One long wait is measured exactly, and a million short ones vary from run to run far more than
 * their sampling explains. So a comparison judges waits as a clock would have sampled them: once a
 * millisecond, or once a threshold if that is longer. */
static void describe_metric(const struct catalog *catalog, struct metric *metric)
{
    if (metric->kind != METRIC_TIME)
        return;
    metric->grain = 1000000;
    for (guint i = 0; i < catalog->processes->len; i++) {
        const struct process *process = catalog->processes->pdata[i];
        const uint32_t index = manifest_metric(process->run->manifest, metric->name);
        if (index < MAX_METRICS)
            metric->grain = MAX(metric->grain, process->run->manifest->metrics[index].period);
    }
}

static void preview(const struct analysis *analysis)
{
    preview_blocked(analysis);
    analysis_expect(analysis, &files_gatherer);
    preview_wait_family(analysis, &locks_family);
    preview_wait_family(analysis, &files_family);
}

const struct feature waits_feature = {
    .metrics = metrics,
    .describe_metric = describe_metric,
    .describe_samples = describe_unfinished,
    .print_before_functions = preview,
};
