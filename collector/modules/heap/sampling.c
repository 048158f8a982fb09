#include "collector/modules/heap/sampling.h"

#include "collector/modules/heap/allocator.h"
#include "collector/modules/heap/mappings.h"
#include "collector/runtime/loaded_symbols.h"
#include "collector/runtime/modules.h"
#include "collector/wrappers/recorder.h"

THREAD_LOCAL struct heap_thread heap_thread;

static const char *is_single_threaded;   /* libc's own flag, from glibc 2.32 on */
static struct wrapper_settings settings; /* zero until the runtime has started */
static _Atomic uint64_t allocated;       /* estimated, and only while the interval can grow */
static atomic_uint exact_count;          /* of allocations; past the limit once they are sampled */

enum { CLAIMED_AT_ONCE = 100 };

static bool is_recorded_exactly(void)
{
    if (!settings.heap_begins_exact || exact_count > EXACT_ALLOCATIONS)
        return false;
    const uint32_t earlier = exact_count++;
    if (earlier < EXACT_ALLOCATIONS &&
        (earlier % CLAIMED_AT_ONCE || atomic_fetch_add(&runtime.control->exact_allocations,
                                                       CLAIMED_AT_ONCE) < EXACT_ALLOCATIONS_OF_RUN))
        return true;
    exact_count = EXACT_ALLOCATIONS + 1;
    runtime_note(NOTE_HEAP_SAMPLED, 0);
    return false;
}

/* What we cause takes its place among the points, or they would fall on the next block instead. */
static uint64_t weigh(struct byte_sampler *sampler, uint64_t span)
{
    const bool is_ours = malloc_is_for_sampling && malloc_is_for_sampling(span);
    if (!sampler->interval && (is_ours || is_recorded_exactly()))
        return is_ours ? 0 : span;
    const uint64_t weight =
        byte_sampler_weigh(sampler, span,
                           paced_interval(allocated, PACED_SAMPLES, settings.heap_interval,
                                          settings.longest_heap_interval));
    return is_ours ? 0 : weight;
}

uint64_t heap_now(void)
{
    const uint64_t now = recorder_now(), last = heap_thread.last_time;
    return heap_thread.last_time = now > last ? now : last + 1;
}

uint64_t heap_end_time(void)
{
    const bool is_alone = is_single_threaded && *is_single_threaded;
    return is_alone && heap_thread.last_time && !runtime.control->has_data_addresses
               ? ++heap_thread.last_time
               : heap_now();
}

void heap_write_allocation(const void *function, const void *block, uint64_t detail,
                           uint64_t weight)
{
    if (!settings.heap_interval || !runtime_is_recording())
        return;
    struct sample sample = blank_sample;
    sample.flags = SAMPLE_HAS_SUBJECT;
    sample.metric = settings.metric[WRAPPED_ALLOC_BYTES];
    sample.time = heap_now();
    sample.weight = weight;
    sample.subject = (uintptr_t)block;
    sample.subject_detail = detail;
    if (!mark(block)) /* it would pass for a leak */
        runtime.control->lost_samples++;
    else if (!recorder_write(function, &sample, 1))
        unmark(block);
    heap_thread.last_time = sample.time;
}

void heap_sample(const void *function, const void *block, size_t size)
{
    heap_thread.last_block = block;
    if (!block || !settings.heap_interval || !runtime_is_recording())
        return;
    const uint64_t weight = weigh(&heap_thread.sampler, size + !size);
    if (!weight)
        return;
    if (heap_thread.sampler.interval < settings.longest_heap_interval)
        atomic_fetch_add_explicit(&allocated, weight, memory_order_relaxed);
    heap_write_allocation(function, block, (uint64_t)size << HEAP_SIZE_SHIFT, weight);
}

void heap_write_end(enum heap_record type, uint64_t time, const void *address, uint64_t size)
{
    recorder_write_side(BLOCK_HEAP,
                        &(struct side_record){(uint8_t)type, time, (uintptr_t)address, size});
}

void heap_release(const void *block)
{
    if (unmark(block) && runtime_is_recording())
        heap_write_end(HEAP_FREED, heap_end_time(), block, 0);
}

static void start(void)
{
    is_single_threaded = loaded_symbol(SCOPE_ALL, "__libc_single_threaded", NULL).address;
    if (allocator.is_behind_another)
        runtime_note(NOTE_OWN_ALLOCATOR, 0);
    settings = runtime.control->wrappers;
}

/* Or all children would sample the same allocations. */
static void after_fork(void)
{
    heap_thread = (struct heap_thread){0};
    allocated = 0;
    exact_count = 0;
}

REGISTER_MODULE(.start = start, .after_fork = after_fork, .after_mmap = heap_after_mmap,
                .before_munmap = heap_before_munmap);
