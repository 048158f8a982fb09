#include "collector/outside/totals.h"

static void add_unsampled(struct thread_builder *first, uint32_t metric, uint64_t amount)
{
    if (amount)
        thread_builder_tally(first, TALLY_UNSAMPLED, metric, amount);
}

void totals_rescale(struct run_summary *summary, uint64_t cpu_time)
{
    const uint64_t both = summary->user_time + summary->system_time;
    summary->system_time =
        both ? (uint64_t)((unsigned __int128)cpu_time * summary->system_time / both) : 0;
    summary->user_time = cpu_time - summary->system_time;
}

/* An attached process's own division says nothing of the children that its total lacks. */
static void take_clock_total(const struct transcribed_event *clock, uint64_t total,
                             bool lacks_children, struct run_summary *summary)
{
    totals_rescale(summary, total);
    if (lacks_children && clock->attr.exclude_kernel) {
        summary->system_time = excess(total, clock->period_sum);
        summary->user_time = total - summary->system_time;
    }
}

/* With -F off, the analyzer ignores the summary. */
static void tally_rest(const struct transcribed_event *clock, const struct run_summary *totals,
                       struct thread_builder *first)
{
    const uint64_t rest = excess(totals->user_time + totals->system_time, clock->period_sum);
    const uint64_t in_system = clock->attr.exclude_kernel ? MIN(rest, totals->system_time) : 0;
    add_unsampled(first, METRIC_SYSTEM, in_system);
    add_unsampled(first, METRIC_USER, rest - in_system);
}

/* Samples were scaled by what was known at their time, and the end knows better. */
static void settle_counter(const struct probes *probes, const struct probe_source *source,
                           struct thread_builder *first)
{
    const struct transcribed_event *event = &source->event;
    if (source->is_ibs) /* its count has the kernel's operations too */
        return;
    const struct sample all = {.flags = SAMPLE_MULTIPLEXED,
                               .weight = probes_total(probes, source).count,
                               .time_enabled = event->time_enabled,
                               .time_running = event->time_running};
    const uint64_t rest = excess(sample_scaled_weight(&all), event->scaled_sum),
                   counted = MIN(rest, excess(all.weight, event->period_sum));
    add_unsampled(first, event->metric, counted);
    if (rest > counted)
        thread_builder_tally(first, TALLY_ESTIMATED, event->metric, rest - counted);
}

/* The summary has the kernel's total, but that may be of other spans or processes than were
 * recorded, and lacks children that nobody waited for. The perf clock has just the recorded ones,
 * and counts in the kernel even where it may not sample there. */
static void settle_clock(const struct transcribed_event *clock, uint64_t counted, bool fits,
                         bool had_children, bool is_attached, struct machine_time span,
                         struct run_summary *summary)
{
    const uint64_t known = fits ? summary->user_time + summary->system_time : 0;
    const uint64_t total =
        known && !had_children ? known : without_stolen_time(counted, known, span);
    if (total != known)
        take_clock_total(clock, total, is_attached && had_children, summary);
    summary->inflated_time = clock->period_sum > total ? clock->period_sum : 0;
}

bool totals_have_window(const struct options *asked)
{
    return asked->window_start || asked->toggle_signal || (asked->window_end && !asked->pid);
}

void totals_settle(const struct probes *probes, const struct options *asked, enum coverage coverage,
                   struct machine_time span, struct thread_builder *first,
                   struct run_summary *summary)
{
    const bool has_paused = totals_have_window(asked);
    const bool fits =
        !has_paused && coverage != COVERS_OTHERS && (asked->pid || asked->follows_children);
    /* Each of several attached processes has its own total, which the analyzer does use. */
    const bool has_own_totals = asked->pids && asked->pids->len > 1 && !has_paused;
    if (has_paused)
        summary->minor_faults = summary->major_faults = 0;
    for (uint32_t i = 0; i < probes->source_count && !probes->leaks_to_children; i++) {
        const struct probe_source *source = &probes->sources[i];
        if (source->is_clock)
            settle_clock(&source->event, probes_total(probes, source).count, fits,
                         coverage != COVERS_ALL, asked->pid, span, summary);
        if (source->is_clock && !asked->follows_children && !has_own_totals)
            tally_rest(&source->event, summary, first);
        if (!source->is_clock && !source->is_always_on)
            settle_counter(probes, source, first);
    }
}

void totals_settle_part(const struct probes *probes, const struct options *asked,
                        struct machine_time span, struct thread_builder *last)
{
    const uint64_t whole =
        probes_total(probes, &probes->sources[probes->source_count - 1]).time_running;
    for (uint32_t i = 0; i < probes->source_count && !probes->leaks_to_children; i++) {
        const struct probe_source *source = &probes->sources[i];
        const struct counter_reading total = probes_total(probes, source);
        if (source->is_clock && totals_have_window(asked))
            thread_builder_tally(last, TALLY_PAUSED, METRIC_USER,
                                 without_stolen_time(excess(whole, total.count), 0, span));
        if (source->is_clock && !asked->follows_children)
            add_unsampled(
                last, METRIC_USER,
                excess(without_stolen_time(total.count, 0, span), source->event.period_sum));
        if (!source->is_clock && !source->is_always_on)
            settle_counter(probes, source, last);
    }
}
