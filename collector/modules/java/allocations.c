#include "collector/modules/java/allocations.h"

#include "collector/modules/java/description.h"
#include "collector/modules/java/heap_events.h"
#include "collector/modules/java/methods.h"
#include "collector/modules/java/thread_heap.h"
#include "collector/runtime/signal_masks.h"
#include "collector/wrappers/byte_sampler.h"
#include "collector/wrappers/recorder.h"
#include "common/format/heap_format.h"

/* This module is in every variant of the runtime, and the recorder only in some, such as -H's. */
#pragma weak recorder_write
#pragma weak recorder_write_unsampled

enum { LARGEST_EVENT_BLOCK = 64 }; /* that HotSpot takes from malloc to post an event */

static THREAD_LOCAL struct allocating_thread {
    struct byte_sampler sampler;
    uint64_t thread; /* its JavaThread, from its first event until it leaves the JVM */
    /* By the JVM's count: at the last event, and as far as it can get without the next. */
    uint64_t allocated, quiet_until;
    bool is_in_event, has_ended;
} own;

static atomic_bool is_over; /* ends of threads are no longer posted */
static struct wrapper_settings settings;
static uint64_t thread_to_env;
static _Atomic uint64_t allocated; /* by all threads, and only while the interval can grow */

static uint64_t weigh(uint64_t size)
{
    const uint64_t interval =
        settings.heap_begins_exact
            ? paced_interval(allocated, PACED_JAVA_SAMPLES, FIRST_JAVA_INTERVAL,
                             settings.longest_heap_interval)
            : settings.heap_interval;
    const uint64_t weight = byte_sampler_weigh(&own.sampler, size, interval);
    if (weight && interval < settings.longest_heap_interval)
        atomic_fetch_add_explicit(&allocated, weight, memory_order_relaxed);
    return weight;
}

static void write_object(jvmtiEnv *jvmti, jclass type, uint64_t size, uint64_t weight)
{
    const uint64_t now = runtime_now();
    if (runtime_is_paused(now))
        return;
    const struct java_allocation allocation = {trace_ask_jvmti(jvmti),
                                               methods_number_of_type(jvmti, type)};
    struct sample samples[] = {blank_sample, blank_sample};
    samples[0].metric = settings.metric[WRAPPED_JAVA_BYTES];
    samples[0].weight = weight;
    samples[1].metric = settings.metric[WRAPPED_JAVA_COUNT];
    /* The fraction of an object is rounded by lot, which keeps sums unbiased. */
    samples[1].weight = weight / size + (mix64(now ^ own.sampler.random) % size < weight % size);
    const uint64_t mask = signals_block_all();
    described_allocation = &allocation;
    recorder_write(NULL, samples, COUNT_OF(samples));
    described_allocation = NULL;
    signals_restore(mask);
}

/* Takes in the bytes between two events. They hold no point, unless the JVM was still starting or
 * withheld an event. */
static void pass_over(uint64_t bytes)
{
    const uint64_t missed = weigh(bytes);
    if (missed)
        recorder_write_unsampled(settings.metric[WRAPPED_JAVA_BYTES], missed);
}

static void JNICALL on_object(jvmtiEnv *jvmti, JNIEnv *env, jthread java_thread, jobject object,
                              jclass type, jlong size)
{
    (void)java_thread, (void)object;
    if (!runtime_is_recording()) { /* or every object would have an event from now on */
        is_over = true;
        heap_events_release();
        return;
    }
    const bool was_bookkeeping = is_bookkeeping;
    is_bookkeeping = true;
    const uint64_t thread = (uintptr_t)env - thread_to_env,
                   end = thread_heap_allocated(thread, jvmti, type),
                   start = excess(end, (uint64_t)size);
    if (own.has_ended && start < own.allocated) /* a native thread is back, with a new count */
        own = (struct allocating_thread){0};
    own.thread = own.has_ended ? 0 : thread;
    own.is_in_event = true;
    pass_over(excess(start, own.allocated));
    const uint64_t weight = weigh((uint64_t)size);
    if (weight)
        write_object(jvmti, type, (uint64_t)size, weight);
    own.allocated = end;
    own.quiet_until = end + thread_heap_post_within(thread, own.sampler.countdown);
    own.is_in_event = false;
    is_bookkeeping = was_bookkeeping;
}

/* Other agents may yet allocate on it, as when the JVM dies. */
static void JNICALL on_thread_end(jvmtiEnv *jvmti, JNIEnv *env, jthread java_thread)
{
    (void)jvmti, (void)env, (void)java_thread;
    own.thread = 0;
    own.has_ended = true;
}

static void JNICALL on_death(jvmtiEnv *jvmti, JNIEnv *env)
{
    (void)jvmti, (void)env;
    is_over = true;
}

static void on_loss(void)
{
    is_over = true;
    runtime_note(NOTE_JAVA_HEAP_TAKEN, 0);
}

bool malloc_is_for_sampling(size_t size)
{
    return own.is_in_event || (own.thread && !is_over && size <= LARGEST_EVENT_BLOCK &&
                               thread_heap_has_passed(own.thread, own.quiet_until));
}

void allocations_start(JavaVM *vm, JNIEnv *env, uint64_t java_thread)
{
    static const jvmtiEventCallbacks callbacks = {
        .SampledObjectAlloc = on_object, .ThreadEnd = on_thread_end, .VMDeath = on_death};
    settings = runtime.control->wrappers;
    thread_to_env = (uintptr_t)env - java_thread;
    if (!settings.heap_interval || !recorder_write)
        return;
    if (!settings.has_java_heap) {
        runtime_note(NOTE_JAVA_HEAP_NO_ROOM, 0);
    } else if (!heap_events_reserve(vm)) {
        on_loss();
    } else if (thread_heap_is_known(java_thread) && heap_events_enable(&callbacks, on_loss)) {
        thread_heap_post_next(java_thread);
    } else {
        heap_events_release();
        runtime_note(NOTE_JAVA_HEAP_UNKNOWN, 0);
    }
}
