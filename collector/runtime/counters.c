#include "collector/runtime/counters.h"

#include "collector/runtime/sampler.h"
#include "collector/runtime/source_rest.h"

enum {
    /* Reading takes system calls, so a cost that is small beside the period is only spot-checked.
     */
    ALWAYS_MEASURED = 8,
    SIGNALS_PER_MEASUREMENT = 16,
    NOTABLE_PART_OF_PERIOD = 64,
    COSTS_AVERAGED = 8,
};

/* What the last COSTS_AVERAGED runs of the handler have caused, in the threads that could tell. */
static _Atomic uint64_t recent_costs[MAX_SOURCES];

static bool counts_handler(const struct source *source)
{
    return source->ring.header && is_hardware_event(&source->settings->attr) &&
           !source->settings->is_ibs;
}

static uint64_t usual_cost(uint32_t source)
{
    return recent_costs[source] / COSTS_AVERAGED;
}

/* A run that meets new code costs a hundred times the usual, and must not linger. */
static void learn_cost(uint32_t source, uint64_t cost)
{
    const uint64_t sum = recent_costs[source], most = sum / 2 + COSTS_AVERAGED;
    recent_costs[source] =
        !sum ? cost * COSTS_AVERAGED / 2 : sum - sum / COSTS_AVERAGED + (cost < most ? cost : most);
}

void counters_begin(struct thread *thread)
{
    struct counters *counters = &thread->counters;
    counters->signals = 0;
    counters->is_settled = false;
    for (uint32_t i = 0; i < runtime.source_count; i++)
        counters->accounts[i] = (struct counter_account){0};
    __builtin_memset(counters->times, 0, sizeof counters->times);
}

void counters_enter_handler(struct thread *thread)
{
    const uint32_t signals = thread->counters.signals++;
    const bool is_due = signals < ALWAYS_MEASURED || signals % SIGNALS_PER_MEASUREMENT == 0;
    for (uint32_t i = 0; i < runtime.source_count; i++) {
        const struct source *source = &thread->sources[i];
        struct counter_account *account = &thread->counters.accounts[i];
        struct counter_reading reading = {0};
        account->is_measured =
            counts_handler(source) &&
            (is_due ||
             recent_costs[i] * NOTABLE_PART_OF_PERIOD / COSTS_AVERAGED > source->mean_period) &&
            source_read(source, &reading);
        account->at_entry = reading.count;
    }
}

/* On a hybrid CPU, only the sources of the present core count. */
static bool has_counted_of_late(const struct thread *thread, const struct source *source)
{
    return source->settings->core_type == thread->counters.core_type;
}

void counters_leave_handler(struct thread *thread)
{
    for (uint32_t i = 0; i < runtime.source_count; i++) {
        const struct source *source = &thread->sources[i];
        struct counter_account *account = &thread->counters.accounts[i];
        struct counter_reading reading;
        if (!account->is_measured || !source_read(source, &reading)) {
            account->own +=
                counts_handler(source) && has_counted_of_late(thread, source) ? usual_cost(i) : 0;
            continue;
        }
        const uint64_t cost = excess(reading.count, account->at_entry);
        account->own += cost;
        if (thread->counters.signals > 1 && has_counted_of_late(thread, source))
            learn_cost(i, cost); /* a thread's first walk finds nothing cached */
    }
}

bool counters_carry(struct thread *thread, uint32_t source, uint64_t weight)
{
    if (!counts_handler(&thread->sources[source]))
        return false;
    thread->counters.accounts[source].carried += weight;
    return true;
}

static uint64_t programs_part(struct counter_account *account, uint64_t gain)
{
    gain += account->carried;
    const uint64_t own = account->own < gain ? account->own : gain;
    account->carried = 0;
    account->own -= own;
    account->overhead += own;
    return gain - own;
}

static void tally_overhead(struct thread *writer, struct counter_account *account, uint32_t metric)
{
    sampler_tally(writer, TALLY_OVERHEAD, metric, account->overhead);
    account->overhead = 0;
}

void counters_weigh(struct thread *thread, uint32_t index, struct sample *sample)
{
    const struct source *source = &thread->sources[index];
    struct counter_account *account = &thread->counters.accounts[index];
    thread->counters.core_type = source->settings->core_type;
    sample->weight = thread->counters.is_settled ? 0 : programs_part(account, sample->weight);
    if (account->overhead >= source->mean_period)
        tally_overhead(thread, account, sample->metric);
    if (sample->weight)
        multiplexing_scale(thread->sources, index, false, &thread->counters.times[sample->metric],
                           sample);
}

/* The rest goes to the stream of `writer`. */
static void end_source(struct thread *writer, struct thread *thread, uint32_t index)
{
    const struct source *source = &thread->sources[index];
    struct counter_account *account = &thread->counters.accounts[index];
    struct sample rest = {.metric = source->settings->metric};
    struct counter_reading reading = source->final;
    const bool is_read = source->has_final || source_read(source, &reading);
    if (!is_read && source->fd < 0 && source->settings->target_interval)
        runtime_note(NOTE_COUNTER_NOT_READ, 0);
    rest.weight = programs_part(account, source_rest(source, is_read ? &reading : NULL));
    multiplexing_scale(thread->sources, index, true, &thread->counters.times[rest.metric], &rest);
    sampler_tally(writer, TALLY_UNSAMPLED, rest.metric, rest.weight);
    sampler_tally(writer, TALLY_ESTIMATED, rest.metric, sample_scaled_weight(&rest) - rest.weight);
    tally_overhead(writer, account, rest.metric);
}

static void end_thread(struct thread *writer, struct thread *thread)
{
    if (!runtime.has_hardware_counters || atomic_exchange(&thread->counters.is_settled, true))
        return;
    for (uint32_t i = 0; i < runtime.source_count; i++)
        if (thread->sources[i].ring.header && is_hardware_event(&runtime.sources[i].attr))
            end_source(writer, thread, i);
    for (uint32_t metric = 0; metric < MAX_METRICS; metric++)
        sampler_tally(writer, TALLY_ESTIMATED, metric,
                      multiplexing_thread_shortfall(thread->sources, metric,
                                                    &thread->counters.times[metric]));
}

void counters_end(struct thread *thread)
{
    sources_take_final_readings(thread->sources, runtime.source_count);
    end_thread(thread, thread);
}

void counters_end_process(struct thread *exiting)
{
    if (!exiting || !runtime.has_hardware_counters)
        return;
    for (struct thread *other = threads_first(); other; other = other->next) {
        if (other == exiting || !other->is_taken || !other->is_sampling)
            continue;
        write_thread(&exiting->writer, &other->writer.thread);
        sources_take_others_readings(other->sources, runtime.source_count);
        end_thread(exiting, other);
    }
    thread_update_name(exiting);
    for (uint32_t metric = 0; metric < MAX_METRICS; metric++)
        sampler_tally(exiting, TALLY_ESTIMATED, metric, multiplexing_take_shortfall(metric));
}
