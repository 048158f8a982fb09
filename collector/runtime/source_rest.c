#include "collector/runtime/source_rest.h"

#include "collector/runtime/passing_thread.h"
#include "collector/runtime/runtime.h"

#include <linux/futex.h>

enum { HEADER_TRIES = 100 };

static bool needs_final_reading(const struct source *source)
{
    return source->ring.header && source->fd < 0 && is_hardware_event(&source->settings->attr);
}

/* The kernel notes an event's count and times in its ring's header as the thread gets or leaves a
 * processor. While the event is on a counter that user code may read, the count there is a part. */
static void read_header(struct source *source, int most_tries)
{
    /* First, since a running thread may replace the event: an old base only gives too little. */
    const struct counter_reading base = source->base;
    atomic_thread_fence(memory_order_acquire);
    const volatile struct perf_event_mmap_page *page =
        __atomic_load_n(&source->ring.header, __ATOMIC_ACQUIRE);
    for (int tries = 0; page && tries < most_tries && !source->has_final; tries++) {
        if (tries)
            SYS(SYS_sched_yield);
        const uint32_t version = page->lock;
        atomic_thread_fence(memory_order_acquire);
        const struct counter_reading noted = {(uint64_t)page->offset, page->time_enabled,
                                              page->time_running};
        const bool is_whole = !page->index && version % 2 == 0;
        atomic_thread_fence(memory_order_acquire);
        source->final = readings_add(base, noted);
        source->has_final = is_whole && page->lock == version;
    }
    if (source->final.time_enabled < source->last.time_enabled)
        source->final = source->last;
}

struct source_list {
    struct source *first, *end;
};

static void read_headers(void *state)
{
    const struct source_list *list = state;
    for (struct source *source = list->first; source < list->end; source++)
        if (needs_final_reading(source)) /* again and again, until its thread has left */
            read_header(source, SYS(SYS_gettid) == source->tid ? 1 : HEADER_TRIES);
}

void sources_take_others_readings(struct source *sources, uint32_t count)
{
    sources_keep_rings();
    for (struct source *source = sources; source < sources + count; source++)
        if (needs_final_reading(source))
            read_header(source, 1);
}

void sources_take_final_readings(struct source *sources, uint32_t count)
{
    bool is_needed = false;
    for (uint32_t i = 0; i < count; i++)
        is_needed |= needs_final_reading(&sources[i]);
    if (!is_needed)
        return;
    SYS(SYS_futex, &(uint32_t){0}, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){.tv_nsec = 1000});
    /* In another thread, so that this one is off its counters. */
    with_unseen_descriptors(read_headers, &(struct source_list){sources, sources + count});
}

uint64_t source_rest(const struct source *source, const struct counter_reading *reading)
{
    /* No first period is shorter than the least, so none stands for a thread that counts less. */
    if (!source->settings->target_interval)
        return reading && !source->settings->is_ibs && !source->sampled &&
                       reading->count < source->settings->least_period
                   ? reading->count
                   : 0;
    if (reading && !source->settings->is_ibs)
        return excess(reading->count, source->last.count);
    const double kept_share = source->kept ? (double)source->kept / (double)source->sampled : 0;
    return (uint64_t)(kept_share * (double)source->period / 2);
}
