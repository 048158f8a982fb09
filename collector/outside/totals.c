#include "collector/outside/totals.h"

#define NOTABLY_SHARED 0.98

static uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* Whether the kernel's totals are of more than was recorded, or are only a glance. */
static bool is_partial(const struct options *asked)
{
    return asked->pid || asked->window_start || asked->window_end || asked->toggle_signal;
}

static void add_unsampled(struct thread_builder *first, uint32_t metric, uint64_t amount)
{
    if (amount)
        thread_builder_tally(first, TALLY_UNSAMPLED, metric, amount);
}

/* The clock counts in the kernel even where it may not sample there, but does not tell the two
 * modes apart. The kernel's own totals give their ratio. */
static void settle_clock(const struct transcribed_event *clock, uint64_t counted,
                         const struct options *asked, struct thread_builder *first,
                         struct run_summary *summary)
{
    const uint64_t both = summary->user_time + summary->system_time;
    const uint64_t system =
        both ? (uint64_t)((unsigned __int128)counted * summary->system_time / both) : 0;
    if (!asked->follows_children) { /* the analyzer then ignores the summary */
        const uint64_t rest = excess(counted, clock->period_sum);
        const uint64_t in_system = clock->attr.exclude_kernel ? MIN(rest, system) : 0;
        add_unsampled(first, METRIC_SYSTEM, in_system);
        add_unsampled(first, METRIC_USER, rest - in_system);
    }
    if (is_partial(asked)) {
        summary->user_time = counted - system;
        summary->system_time = system;
    }
}

static void settle_counter(const struct transcribed_event *counter, struct probe_total total,
                           struct thread_builder *first)
{
    if (total.running_share < NOTABLY_SHARED) {
        say("warning: an event had a hardware counter only %.0f%% of the time, and the rest is "
            "estimated under <Unsampled>; count fewer events at once",
            100 * total.running_share);
        total.count = (uint64_t)((double)total.count / MAX(total.running_share, 1e-3));
    }
    add_unsampled(first, counter->metric, excess(total.count, counter->period_sum));
}

void totals_settle(const struct probes *probes, const struct options *asked,
                   struct thread_builder *first, struct run_summary *summary)
{
    if (is_partial(asked))
        summary->minor_faults = summary->major_faults = 0;
    for (uint32_t i = 0; i < probes->source_count && !probes->leaks_to_children; i++) {
        const struct probe_source *source = &probes->sources[i];
        if (source->is_clock)
            settle_clock(&source->event, probes_total(probes, source).count, asked, first, summary);
        else if (!source->is_always_on)
            settle_counter(&source->event, probes_total(probes, source), first);
    }
}
