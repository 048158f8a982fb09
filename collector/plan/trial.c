#include "collector/plan/trial.h"

#include "collector/plan/eviction.h"
#include "collector/protocol/event_opening.h"
#include "collector/protocol/ring.h"
#include "common/base/jitter.h"
#include "common/host/files.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum {
    PAGES = 1024,
    PAGES_PER_ROUND = 16,
    STEPS_PER_PAGE = 256,
    LEAST_ROUNDS = 32,
    PATIENCE = 40 * NS_PER_MS, /* an emulated counter interrupts as late as the next tick */
    FIT_ATTEMPTS = 3,
};

struct opened {
    int fd, companion;
};

static struct opened open_here(const struct source_settings *source, uint64_t period)
{
    struct perf_event_attr attr = source->attr;
    struct opened opened;
    attr.sample_period = period;
    opened.fd = event_open(&attr, source->companion, 0, -1, &opened.companion);
    return opened;
}

static void close_opened(const struct opened *opened)
{
    close_descriptor(&opened->fd);
    close_descriptor(&opened->companion);
}

int trial_open(const struct source_settings *source)
{
    const struct opened opened = open_here(source, source->attr.sample_period);
    close_opened(&opened);
    return opened.fd < 0 ? -opened.fd : 0;
}

static struct counter_reading reading_of(int fd)
{
    struct counter_reading reading;
    return read(fd, &reading, sizeof reading) == sizeof reading ? reading
                                                                : (struct counter_reading){0};
}

/* New pages, loads from memory, and branches that nothing can predict. */
static void work(uint8_t *pages, uint64_t round, uint64_t *seed)
{
    const size_t page_size = (size_t)getpagesize();
    for (uint64_t i = 0; i < PAGES_PER_ROUND; i++) {
        volatile uint8_t *page = pages + (round * PAGES_PER_ROUND + i) % PAGES * page_size;
        page[0] = 1;
        evict_from_caches(page);
        for (int step = 0; step < STEPS_PER_PAGE; step++)
            if (jitter_next(seed) & page[0])
                page[step + 1]++;
    }
}

struct errand {
    const cpu_set_t *cpus;
    const struct source_settings *const *sources;
    uint32_t count;
    bool is_sure, fits;
    struct exercise exercise;
};

static bool go_to(const cpu_set_t *cpus)
{
    return !cpus || sched_setaffinity(0, sizeof *cpus, cpus) == 0;
}

static void exercise_opened(struct errand *errand, int fd, struct ring *ring, uint8_t *pages)
{
    const uint64_t period = errand->sources[0]->least_period,
                   start = sys_clock(CLOCK_THREAD_CPUTIME_ID);
    struct exercise *seen = &errand->exercise;
    uint64_t seed = 0;
    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    for (uint64_t round = 0; !seen->has_sampled && seen->nanoseconds < PATIENCE; round++) {
        if (round >= LEAST_ROUNDS && seen->had_counter && !errand->is_sure && seen->count < period)
            break;
        work(pages, round, &seed);
        const struct counter_reading reading = reading_of(fd);
        *seen = (struct exercise){true, reading.time_running > 0, false, reading.count,
                                  sys_clock(CLOCK_THREAD_CPUTIME_ID) - start};
        for (struct ring_record record; ring_next(ring, &record, NULL);)
            seen->has_sampled |= record.kind == RING_SAMPLE;
    }
    ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
}

static void *exercise(void *state)
{
    struct errand *errand = state;
    const struct source_settings *source = errand->sources[0];
    if (!go_to(errand->cpus))
        return NULL;
    const size_t page = (size_t)getpagesize();
    const struct opened opened = open_here(source, source->least_period);
    uint8_t *mapped = opened.fd < 0 ? NULL : sys_map(2 * page, MAP_SHARED, opened.fd, 0),
            *pages = sys_map(PAGES * page, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped && pages) {
        madvise(pages, PAGES * page, MADV_NOHUGEPAGE);
        exercise_opened(
            errand, opened.fd,
            &(struct ring){(void *)mapped, mapped + page, page, source->attr.sample_type}, pages);
    }
    if (mapped)
        munmap(mapped, 2 * page);
    if (pages)
        munmap(pages, PAGES * page);
    close_opened(&opened);
    return NULL;
}

/* An event that finds no counter waits for one from the moment that it is enabled. So between two
 * readings some event's two times part, whichever has its turn. */
static bool all_run(const struct opened *opened, uint32_t count)
{
    struct counter_reading before[MAX_SOURCES];
    for (uint32_t i = 0; i < count; i++)
        before[i] = reading_of(opened[i].fd);
    bool do_run = true;
    for (uint32_t i = 0; i < count; i++) {
        const struct counter_reading after = reading_of(opened[i].fd);
        const uint64_t running = after.time_running - before[i].time_running;
        do_run &= running > (after.time_enabled - before[i].time_enabled) / 8 * 7;
    }
    return do_run;
}

static void *fit(void *state)
{
    struct errand *errand = state;
    struct opened opened[MAX_SOURCES];
    if (!go_to(errand->cpus))
        return NULL;
    bool has_opened = true;
    for (uint32_t i = 0; i < errand->count; i++) {
        opened[i] = open_here(errand->sources[i], errand->sources[i]->attr.sample_period);
        has_opened &= opened[i].fd >= 0 && ioctl(opened[i].fd, PERF_EVENT_IOC_ENABLE, 0) == 0;
    }
    errand->fits = !has_opened;
    for (int attempt = 0; attempt < FIT_ATTEMPTS && !errand->fits; attempt++)
        errand->fits = all_run(opened, errand->count);
    for (uint32_t i = 0; i < errand->count; i++)
        close_opened(&opened[i]);
    return NULL;
}

/* The program inherits our own thread's choice of processors, so that must not change. */
static void run_errand(GThreadFunc function, struct errand *errand)
{
    GThread *thread = errand->cpus ? g_thread_try_new("trial", function, errand, NULL) : NULL;
    if (thread)
        g_thread_join(thread);
    else if (!errand->cpus)
        function(errand);
}

struct exercise trial_exercise(const struct source_settings *source, const cpu_set_t *cpus,
                               bool is_sure)
{
    struct errand errand = {cpus, &source, 1, .is_sure = is_sure};
    run_errand(exercise, &errand);
    return errand.exercise;
}

bool trial_fit(const struct source_settings *const sources[], uint32_t count, const cpu_set_t *cpus)
{
    struct errand errand = {cpus, sources, count, .fits = true};
    run_errand(fit, &errand);
    return errand.fits;
}
