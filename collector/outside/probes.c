#include "collector/outside/probes.h"

#include "collector/outside/periods.h"
#include "collector/outside/target.h"
#include "collector/protocol/event_opening.h"
#include "common/host/files.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#if defined(__x86_64__)
#define USER_REGISTERS UINT64_C(0xff01ff) /* the general ones and rip */
#else
#define USER_REGISTERS UINT64_C(0x1ffffffff) /* x0 to x30, sp and pc */
#endif

enum {
    LARGEST_COPY = 64 << 10, /* a record of the kernel's holds no more */
    USUAL_COPY = 32 << 10,
    SMALLEST_COPY = 8 << 10,
    SAMPLE_FIELDS_SIZE = 512,
    LARGEST_RING = 32 << 20,
    /* How long we may be kept from a ring. A copy is larger than usual only with room for the
       first, and smaller without room for the second. */
    WANTED_SLACK_MS = 250,
    LEAST_SLACK_MS = 30,
    ASSUMED_RATE = 10000, /* samples a second, with a period that is a number of events */
    MOST_LISTINGS = 8,
    TURNS = 2,
    MOST_SECOND_PROBES = 4096,
};

struct probe {
    int fd, companion_fd;
    struct probe_source *source;
    struct probe *partner; /* that it takes turns with, or NULL */
    struct probe *counter; /* that counts for both on every processor, or NULL */
    uint32_t slot;         /* one for each source, processor and turn */
    uint32_t order;        /* of opening */
    bool is_second, is_redundant;
};

/* For each slot, the probe that has reported on one thread. */
struct reporters {
    bool has_exited;
    struct probe *by_slot[];
};

static uint64_t samples_a_second(const struct plan *made)
{
    uint64_t rate = 0;
    for (uint32_t i = 0; i < made->source_count; i++) {
        const struct source_settings *source = &made->sources[i];
        const uint64_t interval = source->is_clock ? made->clock_period : source->target_interval;
        rate += interval ? NS_PER_SECOND / interval + 1 : ASSUMED_RATE;
    }
    return MAX(rate, 1);
}

uint64_t probes_ring_size(const struct plan *made)
{
    return CLAMP(samples_a_second(made) * LARGEST_COPY * WANTED_SLACK_MS / 1000, 1 << 20,
                 LARGEST_RING);
}

/* A sample takes the whole size in the ring, however little of it the stack fills. */
static uint32_t copy_size(const struct plan *made, const struct rings *rings)
{
    const uint64_t room = rings->size * 1000 / samples_a_second(made);
    const uint64_t size = MAX(CLAMP(room / LEAST_SLACK_MS, SMALLEST_COPY, USUAL_COPY),
                              MIN(room / WANTED_SLACK_MS, LARGEST_COPY));
    return (uint32_t)(size - SAMPLE_FIELDS_SIZE) / 8 * 8;
}

bool probes_may_open(struct perf_event_attr attr)
{
    return trial_open(&(struct source_settings){.attr = attr}) == 0;
}

bool probes_may_enter_kernel(void)
{
    struct perf_event_attr attr = machine_clock_event(INTERVAL_ON);
    attr.exclude_kernel = 0;
    return probes_may_open(attr);
}

/* We cannot reach each thread's period, so the kernel must steer it. Zen 3 will not, with branches.
 */
static bool adopt_frequency(const struct source_settings *settings, struct perf_event_attr *attr)
{
    struct perf_event_attr steered = *attr;
    steered.freq = 1;
    steered.sample_freq = NS_PER_SECOND / settings->target_interval;
    steered.sample_type |= PERF_SAMPLE_PERIOD;
    if (settings->keeps_branches && !settings->companion && !probes_may_open(steered))
        return false;
    *attr = steered;
    return true;
}

/* Makes it fit the rings, and take what a walk of the user stack needs. */
static void ask_for_stacks(struct perf_event_attr *attr, uint32_t copied)
{
    const struct perf_event_attr shared = rings_idle_event();
    attr->sample_type |=
        shared.sample_type | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_id_all = attr->use_clockid = 1;
    attr->clockid = shared.clockid;
    attr->wakeup_events = 0;
    attr->sample_regs_user = USER_REGISTERS;
    attr->sample_stack_user = copied;
}

static bool may_leave_out_children(void)
{
    struct perf_event_attr threads_only = rings_idle_event();
    threads_only.inherit = threads_only.inherit_thread = 1;
    return probes_may_open(threads_only);
}

struct perf_event_attr probes_kernel_clock(uint64_t period, uint32_t copied, bool follows_children)
{
    struct perf_event_attr attr = machine_clock_event(period_of_time(period, g_random_int()));
    ask_for_stacks(&attr, copied);
    attr.exclude_kernel = 0;
    attr.exclude_user = attr.inherit = attr.enable_on_exec = 1;
    attr.inherit_thread = !follows_children && may_leave_out_children();
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
    return attr;
}

static struct probe_source sampling_source(const struct plan *made,
                                           const struct source_settings *settings, uint32_t copied)
{
    /* The registers of a precise sample do not quite fit its PC, and some stacks would be lost. */
    struct source_settings chosen = *settings;
    source_forgo_precision(&chosen);
    struct perf_event_attr attr = chosen.attr;
    attr.sample_type &= ~(uint64_t)PERF_SAMPLE_READ; /* an inherited event cannot */
    ask_for_stacks(&attr, copied);
    attr.exclude_callchain_kernel = 1;
    attr.read_format = RING_READ_FORMAT;
    if (settings->is_clock && probes_may_enter_kernel())
        attr.exclude_kernel = 0;
    uint64_t second_period = 0;
    if (!settings->target_interval || !adopt_frequency(settings, &attr)) {
        uint64_t (*const draw)(uint64_t, uint64_t) =
            settings->is_clock ? period_of_time : period_of_events;
        second_period = draw(attr.sample_period, g_random_int());
        attr.sample_period = draw(attr.sample_period, g_random_int());
        if (is_hardware_event(&attr))
            attr.sample_period =
                source_legal_period(settings, MAX(attr.sample_period, settings->least_period));
        if (!settings->is_clock && second_period > 1 && second_period == attr.sample_period)
            second_period = prime_from(second_period + 1);
    }
    return (struct probe_source){
        .event = {.attr = attr,
                  .metric = settings->metric,
                  .kernel_metric = settings->is_clock ? METRIC_SYSTEM : settings->metric,
                  .is_precise = made->metrics[settings->metric].precision == PRECISION_NEXT,
                  .names_bystanders = attr.precise_ip && !chosen.is_precise,
                  /* So do software events, and x86 before Linux 6.16. For any other, this only
                   * hands each weight on to the next sample. */
                  .gives_next_period = attr.freq,
                  .wanted_operation = settings->wanted_operation},
        .first_period = attr.sample_period,
        /* A hardware count is never so regular, and its counters are too few. */
        .second_period = attr.type == PERF_TYPE_SOFTWARE && second_period > 1 ? second_period : 0,
        .is_clock = settings->is_clock,
        .is_ibs = settings->is_ibs,
        .misses_cores = settings->misses_cores,
        .companion = settings->companion};
}

static void close_probe(void *element)
{
    struct probe *probe = element;
    close(probe->fd);
    close_descriptor(&probe->companion_fd);
    g_free(probe);
}

void probes_init(struct probes *probes, const struct options *asked, const struct plan *made,
                 const struct rings *rings, enum probes_start start)
{
    *probes = (struct probes){.rings = rings,
                              .witnesses = g_array_new(false, false, sizeof(struct pollfd)),
                              .by_id = g_hash_table_new_full(NULL, NULL, NULL, close_probe)};
    bool has_data_addresses = false;
    for (uint32_t i = 0; i < made->source_count; i++) {
        if (made->sources[i].attr.type == PERF_TYPE_BREAKPOINT)
            continue; /* its address is for the runtime to find */
        probes->sources[probes->source_count++] =
            sampling_source(made, &made->sources[i], copy_size(made, rings));
        has_data_addresses |= (made->sources[i].attr.sample_type & PERF_SAMPLE_ADDR) != 0;
    }
    probes->sources[probes->source_count++] = (struct probe_source){
        .event = {.attr = rings_idle_event(), .metric = NO_METRIC, .kernel_metric = NO_METRIC},
        .is_always_on = true};
    struct perf_event_attr *last = &probes->sources[probes->source_count - 1].event.attr;
    last->mmap = last->mmap2 = last->comm = last->comm_exec = last->task = 1;
    last->read_format = RING_READ_FORMAT;
    last->mmap_data = has_data_addresses;

    probes->leaks_to_children = !asked->follows_children && !may_leave_out_children();
    for (uint32_t i = 0; i < probes->source_count; i++) {
        struct probe_source *source = &probes->sources[i];
        if (source->is_clock && !source->event.attr.exclude_kernel && asked->has_kernel_stacks)
            source->event.attr.exclude_callchain_kernel = 0;
        source->event.attr.inherit = 1;
        source->event.attr.inherit_thread = !asked->follows_children && !probes->leaks_to_children;
        source->event.attr.enable_on_exec =
            start == START_AT_EXEC || (start == START_PAUSED_AT_EXEC && source->is_always_on);
    }
}

void probes_close(struct probes *probes)
{
    g_clear_pointer(&probes->by_id, g_hash_table_unref);
    g_clear_pointer(&probes->reporters, g_hash_table_unref);
    g_clear_pointer(&probes->witnesses, g_array_unref);
}

/* NULL, with errno set, if the kernel refuses. Without a ring, it counts on every processor. */
static struct probe *open_probe(struct probes *probes, struct perf_event_attr attr, pid_t tid,
                                const struct cpu_ring *ring, struct probe made)
{
    made.fd =
        event_open(&attr, made.source->companion, tid, ring ? ring->cpu : -1, &made.companion_fd);
    uint64_t id = 0;
    if (made.fd < 0 || (ring && ioctl(made.fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd)) ||
        ioctl(made.fd, PERF_EVENT_IOC_ID, &id)) {
        const int error = made.fd < 0 ? -made.fd : errno;
        close_descriptor(&made.fd);
        close_descriptor(&made.companion_fd);
        errno = error;
        return NULL;
    }
    made.order = g_hash_table_size(probes->by_id);
    struct probe *probe = g_memdup2(&made, sizeof made);
    g_hash_table_insert(probes->by_id, GSIZE_TO_POINTER(id), probe);
    return probe;
}

static struct probe *open_sampler(struct probes *probes, uint32_t index, pid_t tid,
                                  uint32_t ring_index, struct probe *counter, bool is_second)
{
    struct probe_source *source = &probes->sources[index];
    struct perf_event_attr attr = source->event.attr;
    attr.sample_period = is_second ? source->second_period : source->first_period;
    attr.enable_on_exec = attr.enable_on_exec && !is_second;
    const uint32_t slot = (ring_index * probes->source_count + index) * TURNS + is_second;
    return open_probe(
        probes, attr, tid, &probes->rings->all[ring_index],
        (struct probe){.source = source, .counter = counter, .slot = slot, .is_second = is_second});
}

/* Two events that take turns both miss the moment between, so a third keeps the total. */
static struct probe *open_counter(struct probes *probes, struct probe_source *source, pid_t tid)
{
    struct perf_event_attr attr = source->event.attr;
    attr.sample_period = attr.sample_type = 0;
    return open_probe(probes, attr, tid, NULL, (struct probe){.source = source});
}

/* Returns 0 or an error number. A hybrid CPU has a counter only on some of its processors. */
static int open_source(struct probes *probes, uint32_t index, pid_t tid)
{
    struct probe_source *source = &probes->sources[index];
    struct probe *counter = NULL;
    if (source->second_period && !(counter = open_counter(probes, source, tid)))
        return errno;
    uint32_t opened = 0;
    for (uint32_t i = 0; i < probes->rings->count; i++) {
        struct probe *first = open_sampler(probes, index, tid, i, counter, false);
        if (!first && errno == ENOENT)
            continue;
        if (!first ||
            (counter && !(first->partner = open_sampler(probes, index, tid, i, counter, true))))
            return errno;
        if (first->partner)
            first->partner->partner = first;
        if (source->is_always_on && !opened)
            g_array_append_vals(probes->witnesses, &(struct pollfd){.fd = first->fd}, 1);
        opened++;
    }
    return opened ? 0 : ENOENT;
}

/* Descriptors, and the time of a turn, grow with both threads and processors. */
void probes_expect(struct probes *probes, guint thread_count)
{
    struct rlimit files = {0};
    allow_many_files();
    getrlimit(RLIMIT_NOFILE, &files);
    probes->expected_threads = MAX(probes->expected_threads, thread_count);
    const uint64_t each = (uint64_t)thread_count * probes->rings->count;
    if (each > MOST_SECOND_PROBES || each * probes->source_count * TURNS > files.rlim_cur / 2)
        for (uint32_t i = 0; i < probes->source_count; i++)
            probes->sources[i].second_period = 0;
}

uint64_t probes_descriptors(const struct probes *probes, guint thread_count)
{
    uint64_t each = 0;
    for (uint32_t i = 0; i < probes->source_count; i++)
        each += probes->sources[i].second_period
                    ? probes->rings->count * TURNS + 1
                    : probes->rings->count * (probes->sources[i].companion ? 2 : 1);
    return each * thread_count;
}

static bool open_thread(struct probes *probes, pid_t tid, guint thread_count, GError **error)
{
    int problem = 0;
    for (uint32_t i = 0; i < probes->source_count && !problem; i++)
        problem = open_source(probes, i, tid);
    thread_count = MAX(thread_count, probes->expected_threads);
    if (problem == EMFILE)
        return fail(error, FAILURE_INPUT,
                    "sampling %u threads on %u processors takes %u file descriptors; raise "
                    "'ulimit -Hn'",
                    thread_count, probes->rings->count,
                    thread_count * probes->rings->count * probes->source_count);
    return !problem || problem == ESRCH || /* it has just ended */
           fail(error, FAILURE_INPUT,
                "the kernel refuses to sample thread %d from outside (%s); try a longer period, "
                "and check kernel.perf_event_max_sample_rate and kernel.perf_event_paranoid",
                tid, g_strerror(problem));
}

/* A thread that starts meanwhile may or may not inherit its creator's events, so it is probed too,
 * and probes_event_of sorts that out. */
bool probes_attach(struct probes *probes, pid_t pid, GError **error)
{
    allow_many_files();
    const bool is_first = !g_hash_table_size(probes->by_id);
    g_autoptr(GHashTable) probed = g_hash_table_new(NULL, NULL);
    for (uint32_t listing = 0; listing < MOST_LISTINGS; listing++) {
        g_autoptr(GArray) threads = target_threads(pid);
        const guint before = g_hash_table_size(probed);
        if (!listing && is_first)
            probes_expect(probes, threads->len);
        for (guint i = 0; i < threads->len; i++) {
            const pid_t tid = g_array_index(threads, pid_t, i);
            if (g_hash_table_add(probed, GINT_TO_POINTER(tid)) &&
                !open_thread(probes, tid, threads->len, error))
                return false;
        }
        if (g_hash_table_size(probed) == before)
            break;
        if ((listing || !is_first) && !probes->reporters)
            probes->reporters = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    }
    return g_hash_table_size(probes->by_id) ||
           fail(error, FAILURE_INPUT, "process %d has ended", pid);
}

/* An event hangs up once its thread, and all that inherited it, have ended. */
bool probes_have_ended(const struct probes *probes)
{
    GArray *left = probes->witnesses;
    while (left->len && poll(&g_array_index(left, struct pollfd, left->len - 1), 1, 0) == 1)
        g_array_set_size(left, left->len - 1);
    return !left->len;
}

static bool has_its_turn(const struct probes *probes, const struct probe *probe)
{
    return !probe->is_redundant && (!probe->partner || probe->is_second == probes->is_second_turn);
}

void probes_switch(const struct probes *probes, bool is_sampling)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, probes->by_id);
    for (struct probe *probe; g_hash_table_iter_next(&all, NULL, (void **)&probe);) {
        const bool is_on =
            (is_sampling || probe->source->is_always_on) && has_its_turn(probes, probe);
        ioctl(probe->fd, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    }
}

/* In this order, so that nothing is counted twice. */
void probes_take_turns(struct probes *probes)
{
    probes->is_second_turn = !probes->is_second_turn;
    GHashTableIter all;
    g_hash_table_iter_init(&all, probes->by_id);
    for (struct probe *probe; g_hash_table_iter_next(&all, NULL, (void **)&probe);) {
        if (probe->partner && has_its_turn(probes, probe)) {
            ioctl(probe->partner->fd, PERF_EVENT_IOC_DISABLE, 0);
            ioctl(probe->fd, PERF_EVENT_IOC_ENABLE, 0);
        }
    }
}

/* Two probes of one slot that report on one thread are its own and an ancestor's. The ancestor's is
 * the older, and covers all that the other does. */
static bool is_first_report(struct probes *probes, struct probe *probe, struct perf_record record)
{
    void *const tid = GUINT_TO_POINTER(rings_task_of(record).tid);
    struct reporters *known = g_hash_table_lookup(probes->reporters, tid);
    if (!known || (known->has_exited && record.type != PERF_RECORD_EXIT)) { /* IDs are reused */
        const size_t slots = (size_t)probes->rings->count * probes->source_count * TURNS;
        known = g_malloc0(sizeof *known + slots * sizeof(struct probe *));
        g_hash_table_insert(probes->reporters, tid, known);
    }
    known->has_exited = record.type == PERF_RECORD_EXIT;
    struct probe **first = &known->by_slot[probe->slot];
    if (!*first || (*first)->is_redundant)
        *first = probe;
    if (*first == probe)
        return true;
    struct probe *newer = probe->order > (*first)->order ? probe : *first;
    newer->is_redundant = true;
    ioctl(newer->fd, PERF_EVENT_IOC_DISABLE, 0);
    if (newer->partner) {
        newer->partner->is_redundant = newer->counter->is_redundant = true;
        ioctl(newer->partner->fd, PERF_EVENT_IOC_DISABLE, 0);
    }
    return false;
}

bool probes_wrote(const struct probes *probes, struct perf_record record)
{
    return g_hash_table_contains(
        probes->by_id, GSIZE_TO_POINTER(perf_record_id(&probes->sources[0].event.attr, record)));
}

struct transcribed_event *probes_event_of(struct probes *probes, struct perf_record record)
{
    const uint64_t id = perf_record_id(&probes->sources[0].event.attr, record);
    struct probe *probe = g_hash_table_lookup(probes->by_id, GSIZE_TO_POINTER(id));
    if (!probe || probe->is_redundant ||
        (probes->reporters && !is_first_report(probes, probe, record)))
        return NULL;
    struct probe_source *source = probe->source;
    source->event.attr.sample_period =
        probe->is_second ? source->second_period : source->first_period;
    return &source->event;
}

/* An event is enabled while its thread runs anywhere, and running only on its own processor. */
struct counter_reading probes_total(const struct probes *probes, const struct probe_source *source)
{
    struct counter_reading total = {0};
    g_autofree uint64_t *enabled = g_new0(uint64_t, probes->rings->count);
    GHashTableIter all;
    g_hash_table_iter_init(&all, probes->by_id);
    for (struct probe *probe; g_hash_table_iter_next(&all, NULL, (void **)&probe);) {
        struct counter_reading reading;
        if (probe->source != source || probe->is_redundant || probe->counter ||
            read(probe->fd, &reading, sizeof reading) != sizeof reading)
            continue;
        total.count += reading.count;
        uint64_t *on_processor = &enabled[probe->slot / TURNS / probes->source_count];
        *on_processor += reading.time_enabled;
        total.time_enabled = MAX(total.time_enabled, *on_processor);
        total.time_running += reading.time_running;
    }
    return total;
}

static bool can_be_scaled(const struct probe_source *source)
{
    return is_hardware_event(&source->event.attr) && !source->misses_cores;
}

/* On a hybrid CPU a metric has a source for each type of core, and only their sum tells. The
 * program runs on meanwhile, so the time with a counter is read last. */
void probes_update_scales(struct probes *probes)
{
    uint64_t enabled[MAX_METRICS] = {0}, running[MAX_METRICS] = {0};
    const struct probe_source *const end = probes->sources + probes->source_count;
    for (const struct probe_source *source = probes->sources; source < end; source++) {
        const uint64_t time = can_be_scaled(source) ? probes_total(probes, source).time_enabled : 0;
        if (time)
            enabled[source->event.metric] = MAX(enabled[source->event.metric], time);
    }
    for (const struct probe_source *source = probes->sources; source < end; source++)
        if (can_be_scaled(source))
            running[source->event.metric] += probes_total(probes, source).time_running;
    for (uint32_t i = 0; i < probes->source_count; i++) {
        struct transcribed_event *event = &probes->sources[i].event;
        if (!is_hardware_event(&event->attr))
            continue;
        event->time_enabled = enabled[event->metric];
        event->time_running = is_multiplexed(event->time_enabled, running[event->metric])
                                  ? running[event->metric]
                                  : 0;
    }
}
