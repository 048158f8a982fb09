#include "collector/runtime/counters.h"

#include "collector/runtime/sampler.h"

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

/* A stretch of one thread's CPU time, and for how much of it a metric had a counter. */
struct stretch {
    uint64_t enabled, running;
};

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

void counters_begin(struct thread *thread, uint64_t cpu_time)
{
    struct counters *counters = &thread->counters;
    counters->start_time = cpu_time;
    counters->signals = 0;
    counters->is_settled = false;
    for (uint32_t i = 0; i < runtime.source_count; i++)
        counters->accounts[i] = (struct counter_account){0};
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
            (is_due || usual_cost(i) * NOTABLE_PART_OF_PERIOD > source->mean_period) &&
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

/* How long the metric's other sources have run. False if one cannot be read. */
static bool time_elsewhere(const struct thread *thread, uint32_t index, uint64_t *time)
{
    *time = 0;
    for (uint32_t i = 0; i < runtime.source_count; i++) {
        struct counter_reading reading;
        if (i == index || runtime.sources[i].metric != runtime.sources[index].metric)
            continue;
        if (!source_read(&thread->sources[i], &reading))
            return false;
        *time += reading.time_running;
    }
    return true;
}

static uint64_t share_of(uint64_t amount, uint64_t part, uint64_t whole)
{
    return whole ? (uint64_t)((double)amount * (double)part / (double)whole) : 0;
}

static struct stretch as_in_other_threads(uint32_t metric, uint64_t enabled)
{
    const struct counted_so_far *all = &runtime.control->counted[metric];
    const uint64_t whole = all->time_enabled, part = all->time_running;
    return (struct stretch){enabled, part < whole ? share_of(enabled, part, whole) : enabled};
}

/* From the source's last sample up to `reading`, in which the program has caused `count`. */
static struct stretch settle(struct thread *thread, uint32_t index, struct counter_reading reading,
                             uint64_t count)
{
    const struct source_settings *settings = &runtime.sources[index];
    struct counter_account *account = &thread->counters.accounts[index];
    const uint64_t enabled = excess(reading.time_enabled, account->settled.time_enabled),
                   running = excess(reading.time_running, account->settled.time_running);
    uint64_t elsewhere;
    account->settled = reading;
    if (settings->misses_cores)
        return (struct stretch){enabled, enabled};
    if (!time_elsewhere(thread, index, &elsewhere))
        return as_in_other_threads(settings->metric, enabled);
    const struct stretch stretch = {enabled,
                                    running + excess(elsewhere, account->settled_elsewhere)};
    account->settled_elsewhere = elsewhere;
    /* Each source adds its own part of the stretch, so that no time is there twice. */
    struct counted_so_far *all = &runtime.control->counted[settings->metric];
    all->count += count;
    all->time_running += running;
    all->time_enabled += stretch.running ? share_of(enabled, running, stretch.running) : enabled;
    return stretch;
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
    if (!sample->weight)
        return;
    const struct stretch stretch = settle(thread, index, source->last, sample->weight);
    if (stretch.running && time_without_counter(stretch.enabled, stretch.running)) {
        sample->flags |= SAMPLE_MULTIPLEXED;
        sample->time_enabled = stretch.enabled;
        sample->time_running = stretch.running;
    }
}

/* What the program is likely to have caused in that time, going by all threads. */
static uint64_t estimate(uint32_t metric, uint64_t time)
{
    struct counted_so_far *all = &runtime.control->counted[metric];
    if (all->time_running)
        return share_of(all->count, time + atomic_exchange(&all->time_owed, 0), all->time_running);
    all->time_owed += time;
    return 0;
}

/* Returns the stretch since its last sample. `lifetime` is the thread's, or 0 if it is not known.
 */
static struct stretch end_source(struct thread *writer, struct thread *thread, uint32_t index,
                                 uint64_t lifetime)
{
    const struct source *source = &thread->sources[index];
    struct counter_account *account = &thread->counters.accounts[index];
    const uint32_t metric = source->settings->metric;
    struct counter_reading reading = source->last;
    const bool is_read = source_read(source, &reading);
    if (source->fd < 0 && source->settings->target_interval)
        runtime_note(NOTE_COUNTER_NOT_READ, 0);
    const uint64_t rest = programs_part(account, source_rest(source, is_read ? &reading : NULL));
    sampler_tally(writer, TALLY_UNSAMPLED, metric, rest);
    tally_overhead(writer, account, metric);
    if (is_read)
        return settle(thread, index, reading, rest);
    return as_in_other_threads(metric, excess(lifetime, account->settled.time_enabled));
}

static void end_thread(struct thread *writer, struct thread *thread, uint64_t lifetime)
{
    struct stretch tails[MAX_METRICS];
    uint32_t metrics = 0; /* a bit for each that has a tail */
    if (atomic_exchange(&thread->counters.is_settled, true))
        return;
    for (uint32_t i = 0; i < runtime.source_count; i++) {
        const uint32_t metric = runtime.sources[i].metric;
        if (!thread->sources[i].ring.header || !is_hardware_event(&runtime.sources[i].attr))
            continue;
        /* The last sample of any of a metric's sources has made up for all before it. */
        const struct stretch tail = end_source(writer, thread, i, lifetime);
        if (tail.enabled && (!(metrics >> metric & 1) || tail.enabled < tails[metric].enabled)) {
            tails[metric] = tail;
            metrics |= 1U << metric;
        }
    }
    for (uint32_t metric = 0; metric < MAX_METRICS; metric++)
        if (metrics >> metric & 1)
            sampler_tally(writer, TALLY_ESTIMATED, metric,
                          estimate(metric, time_without_counter(tails[metric].enabled,
                                                                tails[metric].running)));
}

void counters_end(struct thread *thread)
{
    if (runtime.has_hardware_counters)
        end_thread(thread, thread,
                   sys_clock(CLOCK_THREAD_CPUTIME_ID) - thread->counters.start_time);
}

void counters_end_others(struct thread *exiting)
{
    if (!exiting || !runtime.has_hardware_counters)
        return;
    for (struct thread *other = threads_first(); other; other = other->next) {
        if (other == exiting || !other->is_taken || !other->is_sampling)
            continue;
        write_thread(&exiting->writer, &other->writer.thread);
        end_thread(exiting, other, 0);
    }
    thread_update_name(exiting);
}
