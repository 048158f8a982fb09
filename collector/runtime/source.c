#include "collector/runtime/source.h"

#include "collector/protocol/event_opening.h"
#include "collector/runtime/descriptors.h"
#include "collector/runtime/objects.h"
#include "collector/runtime/passing_thread.h"
#include "collector/runtime/runtime.h"
#include "collector/runtime/signal_masks.h"
#include "collector/runtime/thread.h"
#include "common/base/jitter.h"

#include <errno.h>
#include <sys/ioctl.h>

enum {
    SHORTEST_CLOCK = 20000, /* nanoseconds; much less, and signals would queue behind each other */
    WINDOW_SAMPLES = 4,     /* between two looks at an automatic period */
    LARGEST_PERIOD_STEP = 8,
    /* No total of the kernel's makes up for a hardware counter's rest. With this step, the period
     * stays within a quarter of what the thread has counted. */
    HARDWARE_PERIOD_STEP = 2,
    /* Samples that share a period. Since the period is random, any two of them still see
     * independent points of a loop. Replacing an event costs far more than changing it, so it grows
     * rarer: near the root of the samples so far, one unlucky draw stays within their noise. */
    SAMPLES_PER_DRAW = 8,
    FEWEST_PER_REOPENING = 16,
    MOST_PER_REOPENING = 128,
};

/* The kernel limits a process's mappings, and each thread's stack takes two. So that the program
 * can have its threads, our rings take no more than an eighth. */
enum { SHARE_OF_MAPPINGS = 8 };
static _Atomic uint64_t ring_count;

/* False if the budget is spent. The ring is counted whatever the result. */
static bool count_ring(void)
{
    return ++ring_count <= runtime.control->most_mappings / SHARE_OF_MAPPINGS;
}

/* The header and one page of data, since all count against lockable memory; but one page holds
 * only two samples with deep branch stacks. */
static size_t mapped_size(const struct source *source)
{
    return (source->settings->keeps_branches ? 3 : 2) * runtime.page_size;
}

static void forget_descriptor(struct source *source)
{
    if (source->fd >= 0)
        descriptor_forget();
    source->fd = -1;
}

static bool is_still_ours(const struct source *source, int fd)
{
    uint64_t id = 0;
    return fd >= 0 && SYS(SYS_ioctl, fd, PERF_EVENT_IOC_ID, &id) == 0 && id == source->id;
}

static bool has_descriptor(struct source *source)
{
    if (!is_still_ours(source, source->fd))
        forget_descriptor(source);
    return source->fd >= 0;
}

/* The event lives on through its mapped ring. */
static void close_descriptor(struct source *source)
{
    if (has_descriptor(source))
        sys_close(source->fd);
    forget_descriptor(source);
}

static int route_signal(int fd, pid_t tid)
{
    const struct f_owner_ex owner = {F_OWNER_TID, tid};
    long result = SYS(SYS_fcntl, fd, F_SETOWN_EX, &owner);
    result = result ? result : SYS(SYS_fcntl, fd, F_SETSIG, signal_mask_sampling_signal());
    result = result ? result : SYS(SYS_fcntl, fd, F_SETFL, O_ASYNC);
    return (int)-result;
}

static atomic_bool are_rings_kept;

void sources_keep_rings(void)
{
    are_rings_kept = true;
    atomic_thread_fence(memory_order_seq_cst);
}

static void unmap_event(struct source *source)
{
    void *const header = source->ring.header, *const companion = source->companion;
    source->ring.header = source->companion = NULL;
    atomic_thread_fence(memory_order_seq_cst); /* so a reader sees no header, or we see it */
    if (header && !are_rings_kept)
        SYS(SYS_munmap, header, mapped_size(source));
    if (companion)
        SYS(SYS_munmap, companion, runtime.page_size);
}

/* Opens the event, stopped, in the place of any earlier one. Returns its descriptor or a negative
 * error. */
static int open_event(struct source *source, uint64_t period)
{
    struct perf_event_attr attr = source->settings->attr;
    attr.sample_period = period;
    if (attr.type == PERF_TYPE_BREAKPOINT)
        attr.bp_addr += source->bias;
    int companion_fd;
    const int fd = event_open(&attr, source->settings->companion, source->tid, -1, &companion_fd);
    if (fd < 0)
        return fd;
    const size_t page = runtime.page_size;
    const int error = route_signal(fd, source->tid);
    void *companion = companion_fd < 0 ? NULL : sys_map(page, MAP_SHARED, companion_fd, 0);
    uint8_t *pages = error || (companion_fd >= 0 && !companion)
                         ? NULL
                         : sys_map(mapped_size(source), MAP_SHARED, fd, 0);
    sys_close(companion_fd);
    if (!pages) {
        if (companion)
            SYS(SYS_munmap, companion, page);
        sys_close(fd);
        return error ? -error : -ENOMEM;
    }
    unmap_event(source);
    source->companion = companion;
    source->ring =
        (struct ring){(void *)pages, pages + page, mapped_size(source) - page, attr.sample_type};
    atomic_thread_fence(memory_order_release); /* for source_rest.c, in an exiting thread */
    source->base = source->last;
    source->has_final = false;
    return fd;
}

static void keep_descriptor(struct source *source, int fd)
{
    SYS(SYS_ioctl, fd, PERF_EVENT_IOC_ID, &source->id);
    source->fd = descriptor_keep(fd);
}

struct opening {
    struct source *source;
    uint64_t period;
    bool keeps_descriptor;
    int error;
};

static void open_running(void *state)
{
    struct opening *opening = state;
    const int fd = open_event(opening->source, opening->period);
    opening->error = fd < 0 ? -fd : 0;
    if (fd < 0)
        return;
    if (opening->keeps_descriptor)
        keep_descriptor(opening->source, fd);
    SYS(SYS_ioctl, fd, PERF_EVENT_IOC_ENABLE, 0);
    sys_close(fd);
}

/* Without its descriptor, an event's period can be changed only by replacing the event. Returns 0
 * or an error number. */
static int reopen(struct source *source, uint64_t period)
{
    struct opening opening = {source, period,
                              !source->settings->is_clock && !descriptors_are_spent(), 0};
    if (opening.keeps_descriptor)
        open_running(&opening);
    else
        with_unseen_descriptors(open_running, &opening);
    return opening.error;
}

static bool set_period(struct source *source, uint64_t period)
{
    if (!has_descriptor(source))
        return !reopen(source, period);
    /* A running software counter would overflow at its very next event. */
    const bool must_stop = !source->settings->is_clock;
    if (must_stop)
        SYS(SYS_ioctl, source->fd, PERF_EVENT_IOC_DISABLE, 0);
    const bool is_set = SYS(SYS_ioctl, source->fd, PERF_EVENT_IOC_PERIOD, &period) == 0;
    if (must_stop)
        SYS(SYS_ioctl, source->fd, PERF_EVENT_IOC_ENABLE, 0);
    return is_set;
}

static uint64_t least_period(const struct source_settings *settings)
{
    return settings->is_clock ? SHORTEST_CLOCK : settings->least_period;
}

static uint64_t draw_period(struct source *source)
{
    source->samples_since_draw = 0;
    source->draws++;
    const struct source_settings *settings = source->settings;
    return source_legal_period(settings, jitter_period(&source->seed, source->mean_period,
                                                       least_period(settings), settings->is_clock));
}

static bool change_period(struct source *source)
{
    const uint64_t period = draw_period(source);
    if (period != source->period && !set_period(source, period))
        return false;
    source->period = period;
    return true;
}

/* Before the event is opened, since there may be no descriptor to change it with. A rare event must
 * not wait out a common one's period. The random start also keeps like threads from ending alike.
 */
static uint64_t choose_first_period(struct source *source)
{
    const struct source_settings *settings = source->settings;
    const uint64_t least = least_period(settings), random = jitter_next(&source->seed);
    if (settings->target_interval) {
        source->mean_period = least + random % least;
        return source->period = source_legal_period(settings, source->mean_period);
    }
    const uint64_t drawn = random % source->period + 1,
                   first = source_legal_period(settings, drawn < least ? least : drawn);
    source->first_period = first < source->period ? first : 0;
    return source->first_period ? first : source->period;
}

/* Returns 0 or an error number. */
static int open_first(struct source *source)
{
    const uint64_t period = choose_first_period(source);
    if (source->settings->is_clock && threads_are_several())
        return reopen(source, period);
    const int fd = open_event(source, period);
    if (fd < 0)
        return -fd;
    keep_descriptor(source, fd);
    if (source->fd < 0)
        SYS(SYS_ioctl, fd, PERF_EVENT_IOC_ENABLE, 0); /* the last chance */
    sys_close(fd);
    return 0;
}

int source_open(struct source *source, const struct source_settings *settings, pid_t tid,
                uint64_t random)
{
    *source = (struct source){.settings = settings,
                              .fd = -1,
                              .tid = tid,
                              .mean_period = settings->attr.sample_period,
                              .seed = random};
    source->period = draw_period(source);
    if (settings->attr.type == PERF_TYPE_BREAKPOINT &&
        !objects_find_file(settings->watched_device, settings->watched_inode, &source->bias))
        return 0; /* this process has no such variable */
    const int error = count_ring() ? open_first(source) : ENOMEM;
    if (error)
        ring_count--;
    return error;
}

/* A clock does without, so that the program sees no descriptor of ours. A hardware event and an
 * automatic period need theirs most, to read what no sample has told. */
static void close_descriptor_if_spare(struct source *source)
{
    const uint32_t type = source->settings->attr.type;
    if (!source->first_period && !source->settings->target_interval &&
        (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_BREAKPOINT) &&
        (source->settings->is_clock || source->mean_period == 1 || descriptors_are_scarce()))
        close_descriptor(source);
}

void source_start(struct source *source, uint64_t cpu_time)
{
    source->first_due = cpu_time + source->first_period;
    if (source->fd >= 0)
        SYS(SYS_ioctl, source->fd, PERF_EVENT_IOC_ENABLE, 0);
    close_descriptor_if_spare(source);
}

static void end_first_period(struct source *source)
{
    /* If that fails, the short period stays, and so must its weight. */
    if (!set_period(source, source->period))
        source->period = source->first_period;
    source->first_period = 0;
    close_descriptor_if_spare(source);
}

/* After each sample. One that still waits in the ring had the old period, so the draw waits too. */
static void keep_out_of_step(struct source *source)
{
    uint32_t due = source->mean_period < JITTER_SMALL_PERIOD ? 1 : SAMPLES_PER_DRAW;
    if (source->fd < 0)
        due = source->draws / 2 < MOST_PER_REOPENING - FEWEST_PER_REOPENING
                  ? FEWEST_PER_REOPENING + source->draws / 2
                  : MOST_PER_REOPENING;
    if (source->mean_period == 1 || ++source->samples_since_draw < due ||
        source->ring.header->data_tail != ring_head(&source->ring))
        return;
    change_period(source);
    close_descriptor_if_spare(source);
}

static void discard_records(struct source *source)
{
    for (struct ring_record record; ring_next(&source->ring, &record, NULL);)
        continue;
}

/* The kernel drops an overflow that falls in kernel mode, and repeats the short first period. Such
 * a repeat is no sample: it would favour whatever follows a system call. */
static uint64_t weigh_clock(struct source *source)
{
    if (!source->first_period) {
        const uint64_t ended = source->period;
        keep_out_of_step(source);
        return ended;
    }
    const uint64_t now = sys_clock(CLOCK_THREAD_CPUTIME_ID);
    const uint64_t late = excess(now, source->first_due);
    uint64_t rest = source->period - late % source->period;
    rest = rest < SHORTEST_CLOCK ? SHORTEST_CLOCK : rest;
    const bool is_repeat = late > source->first_period + SHORTEST_CLOCK && set_period(source, rest);
    if (is_repeat) {
        source->first_period = rest;
        source->first_due = now + rest;
    } else {
        end_first_period(source);
    }
    discard_records(source);
    return is_repeat ? 0 : source->period;
}

/* Returns whether it has drawn a period. */
static bool adapt_period(struct source *source)
{
    const struct source_settings *settings = source->settings;
    const uint64_t elapsed = source->last.time_running - source->window_start.time_running;
    /* A rest that must be estimated is off by less if the period grows more slowly. */
    const uint32_t window = source->fd < 0 ? 2 * WINDOW_SAMPLES : WINDOW_SAMPLES;
    if (++source->window_samples < window && elapsed < window * settings->target_interval)
        return false;
    const double period = (double)source->mean_period;
    double wanted = (double)(source->last.count - source->window_start.count) *
                    (double)settings->target_interval / (double)(elapsed + 1);
    source->window_start = source->last;
    source->window_samples = 0;
    const double most =
        period * (is_hardware_event(&settings->attr) ? HARDWARE_PERIOD_STEP : LARGEST_PERIOD_STEP);
    if (wanted > most)
        wanted = most;
    if (wanted < (double)settings->least_period)
        wanted = (double)settings->least_period;
    const double slack = source->fd < 0 ? 1.75 : 1.25; /* replacing an event costs more */
    if (wanted <= period * slack && wanted * slack >= period)
        return false;
    source->mean_period = (uint64_t)wanted;
    return change_period(source);
}

static void weigh_counter(struct source *source, const struct ring_record *record,
                          struct source_event *event)
{
    const struct source_settings *settings = source->settings;
    const struct counter_reading reading = readings_add(source->base, record->reading);
    struct sample *sample = &event->sample;
    sample->weight = !settings->is_ibs      ? reading.count - source->last.count
                     : source->first_period ? source->first_period
                                            : source->period;
    source->last = reading;
    source->sampled += sample->weight;
    event->is_sample =
        !settings->wanted_operation || record->data_source & settings->wanted_operation;
    source->kept += event->is_sample ? sample->weight : 0;

    if (source->follows_loss && sample->weight > source->period) {
        event->amount = sample->weight - source->period;
        sample->weight = source->period;
    }
    source->follows_loss = false;
    if (source->first_period) {
        const uint64_t first = source->first_period;
        end_first_period(source);
        sample->weight += source->period - first;
    } else if (!source->settings->target_interval || !adapt_period(source)) {
        keep_out_of_step(source);
    }
}

/* An overflow that is noticed in the kernel has no PC of the program's but that of the signal. */
static struct sample sample_of(const struct ring_record *record,
                               const struct source_settings *settings)
{
    const bool is_exact = record->is_exact && settings->is_precise && !record->is_in_kernel;
    return (struct sample){.flags = (is_exact ? SAMPLE_EXACT_PC : 0U) |
                                    (record->data_address ? SAMPLE_HAS_DATA_ADDRESS : 0U) |
                                    (record->data_source ? SAMPLE_HAS_DATA_SOURCE : 0U) |
                                    (record->latency ? SAMPLE_HAS_LATENCY : 0U) |
                                    (record->branch_from ? SAMPLE_HAS_LAST_BRANCH : 0U) |
                                    (record->branch_count ? SAMPLE_HAS_BRANCHES : 0U),
                           .metric = settings->metric,
                           .event_pc = record->is_in_kernel ? 0 : record->pc,
                           .data_address = record->data_address,
                           .data_source = record->data_source,
                           .latency = record->latency,
                           .branch_from = record->branch_from,
                           .branch_to = record->branch_to,
                           .branch_count = record->branch_count};
}

bool source_next(struct source *source, struct source_event *event)
{
    struct ring_record record;
    if (!source->ring.header ||
        !ring_next(&source->ring, &record,
                   source->settings->keeps_branches ? event->branches : NULL))
        return false;
    event->is_sample = record.kind == RING_SAMPLE;
    event->sample = sample_of(&record, source->settings);
    event->sample.branches = event->branches;
    event->tally = TALLY_UNSAMPLED;
    event->amount = 0;
    if (record.kind == RING_LOST) {
        source->follows_loss = true;
        event->tally = TALLY_LOST_RECORDS;
        event->amount = record.lost;
    } else if (record.kind == RING_THROTTLE) {
        event->tally = TALLY_THROTTLES;
        event->amount = 1;
    } else if (source->settings->is_clock) {
        event->sample.weight = weigh_clock(source);
    } else {
        weigh_counter(source, &record, event);
    }
    return true;
}

bool source_back_off(struct source *source)
{
    source->mean_period *= LARGEST_PERIOD_STEP;
    return change_period(source);
}

bool source_read(const struct source *source, struct counter_reading *reading)
{
    const int fd = source->fd;
    struct counter_reading own;
    if (!source->ring.header || !is_still_ours(source, fd) ||
        SYS(SYS_read, fd, &own, sizeof own) != sizeof own)
        return false;
    *reading = readings_add(source->base, own);
    return true;
}

void source_close(struct source *source)
{
    if (!source->ring.header)
        return;
    if (has_descriptor(source)) {
        /* A child between fork and exec may hold a copy, which would keep the event firing. */
        SYS(SYS_ioctl, source->fd, PERF_EVENT_IOC_DISABLE, 0);
        sys_close(source->fd);
    }
    forget_descriptor(source);
    unmap_event(source);
    ring_count--;
}

void source_pause(struct source *source)
{
    if (has_descriptor(source))
        SYS(SYS_ioctl, source->fd, PERF_EVENT_IOC_DISABLE, 0);
    else
        source_close(source);
}

int source_resume(struct source *source, uint64_t mean_period)
{
    const bool has_new_mean = source->mean_period != mean_period;
    source->mean_period = mean_period;
    if (source->ring.header && has_descriptor(source)) {
        if (has_new_mean && !source->first_period)
            change_period(source);
        return (int)-SYS(SYS_ioctl, source->fd, PERF_EVENT_IOC_ENABLE, 0);
    }
    source_close(source);
    source->first_period = 0;
    source->period = source->settings->is_clock ? mean_period : draw_period(source);
    const int error = count_ring() ? reopen(source, source->period) : ENOMEM;
    if (error)
        ring_count--;
    close_descriptor_if_spare(source);
    return error;
}

void source_forget(struct source *source)
{
    if (source->ring.header) {
        close_descriptor(source);
        ring_count--;
    }
    source->ring.header = source->companion = NULL;
    are_rings_kept = false;
}
