/* What HotSpot keeps about one thread's allocations: its count of bytes, the buffer that it
 * allocates from, and the threshold of bytes after which it posts SampledObjectAlloc.
 *
 * HotSpot's own thresholds do not give a fair sample. Each new thread seeds their shared generator
 * with its address, so threads that follow one another all get the same ones. And before JDK 25, an
 * object outside the buffer loses count of those inside it. So we set each threshold ourselves.
 *
 * `thread` is the address of the caller's own JavaThread. Not for signal handlers. */
#pragma once

#include <jvmti.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    HOTSPOT_SAMPLING_INTERVAL = 512 * 1024
}; /* the mean threshold, until an agent sets another */

/* Whether the rest can be used with this JVM. Ask on the thread that created it, before any agent
 * has sampled an object. */
bool thread_heap_is_known(uint64_t thread);

/* What ThreadMXBean.getThreadAllocatedBytes would say. `any` is an object that the thread holds. */
uint64_t thread_heap_allocated(uint64_t thread, jvmtiEnv *jvmti, jobject any);

/* Whether the thread is inside the JVM, and has allocated more than `bytes` in all. */
bool thread_heap_has_passed(uint64_t thread, uint64_t bytes);

/* In the event's callback: asks for the next event at the object that completes `bytes` more, at
 * the latest. Returns how many bytes the thread can allocate without one. */
uint64_t thread_heap_post_within(uint64_t thread, uint64_t bytes);

/* Outside the callback, once the event is enabled: asks for one at the very next object. */
void thread_heap_post_next(uint64_t thread);
