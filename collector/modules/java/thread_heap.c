#include "collector/modules/java/thread_heap.h"

#include "collector/modules/java/hotspot.h"

#include <stdatomic.h>

enum { HEAP_WORD = 8, LEAST_STRIDE = 1024 };

/* No table lists it, but it has followed the count since JDK 11. */
static uint64_t threshold_address(uint64_t thread)
{
    return thread + hotspot.thread_allocated + sizeof(uint64_t);
}

static uint64_t buffer_field(uint64_t thread, uint64_t offset)
{
    return FIELD(uint64_t, thread + hotspot.thread_buffer + offset);
}

/* e to the power of -x, without libm. */
static double decay(double x)
{
    enum { SQUARINGS = 24 };
    double result = 1 - x / (1 << SQUARINGS);
    for (int i = 0; i < SQUARINGS; i++)
        result *= result;
    return result;
}

/* A thread's first threshold is an exponential variate, made from one step of drand48's generator
 * whose seed is the threshold's own address. No other word will hold that number. */
static bool holds_first_threshold(uint64_t address)
{
    enum { STATE_BITS = 48, USED_BITS = 26 };
    const double tolerance = 0.001; /* HotSpot takes logarithms from a table */
    const uint64_t state =
        ((uint32_t)address * UINT64_C(0x5deece66d) + 0xb) % (UINT64_C(1) << STATE_BITS);
    const double uniform = (double)((state >> (STATE_BITS - USED_BITS)) + 1) / (1 << USED_BITS);
    const uint64_t threshold = FIELD(uint64_t, address);
    const double ratio = decay((double)threshold / HOTSPOT_SAMPLING_INTERVAL) / uniform;
    return threshold && ratio > 1 - tolerance && ratio < 1 + tolerance;
}

bool thread_heap_is_known(uint64_t thread)
{
    return hotspot.thread_allocated != HOTSPOT_LACKS && hotspot.thread_buffer != HOTSPOT_LACKS &&
           hotspot.buffer_start != HOTSPOT_LACKS && hotspot.buffer_top != HOTSPOT_LACKS &&
           hotspot.buffer_end != HOTSPOT_LACKS && holds_first_threshold(threshold_address(thread));
}

static uint64_t read_allocated(uint64_t thread)
{
    return FIELD(uint64_t, thread + hotspot.thread_allocated) +
           buffer_field(thread, hotspot.buffer_top) - buffer_field(thread, hotspot.buffer_start);
}

/* A collection may be adding the buffer to the count just now. A call into the JVM waits for it. */
uint64_t thread_heap_allocated(uint64_t thread, jvmtiEnv *jvmti, jobject any)
{
    for (uint64_t first = read_allocated(thread), second;; first = second) {
        jlong size;
        (*jvmti)->GetObjectSize(jvmti, any, &size);
        second = read_allocated(thread);
        if (second == first)
            return first;
    }
}

bool thread_heap_has_passed(uint64_t thread, uint64_t bytes)
{
    return FIELD(int32_t, thread + hotspot.thread_state) == THREAD_IN_VM &&
           read_allocated(thread) > bytes;
}

/* An object goes outside the buffer if it is larger than the room that is left. With a threshold of
 * half of today's room, each such object has an event, and so none can upset HotSpot's count. */
uint64_t thread_heap_post_within(uint64_t thread, uint64_t bytes)
{
    const uint64_t end = buffer_field(thread, hotspot.buffer_end),
                   top = buffer_field(thread, hotspot.buffer_top);
    const uint64_t stride = top && end > top + 2 * LEAST_STRIDE ? (end - top) / 2 : LEAST_STRIDE;
    const uint64_t threshold = (bytes - 1 < stride ? bytes - 1 : stride) / HEAP_WORD * HEAP_WORD;
    FIELD(uint64_t, threshold_address(thread)) = threshold;
    return threshold;
}

/* HotSpot looks at the threshold only when an object passes the buffer's end, which it moves
 * forward for that purpose, as we do here. The exchange fails if a collection takes the buffer. */
void thread_heap_post_next(uint64_t thread)
{
    _Atomic uint64_t *end =
        (_Atomic uint64_t *)(thread + hotspot.thread_buffer + hotspot.buffer_end);
    uint64_t old_end = *end;
    FIELD(uint64_t, threshold_address(thread)) = 0;
    atomic_compare_exchange_strong(end, &old_end, buffer_field(thread, hotspot.buffer_top));
}
