/* Decides which allocations are recorded, and records them and their ends.
 *
 * With -H on, each of the first ones is recorded. After that, a byte_sampler chooses. */
#pragma once

#include "collector/modules/heap/marks.h"
#include "collector/wrappers/byte_sampler.h"
#include "common/format/heap_format.h"

struct heap_thread {
    const void *last_block; /* that heap_sample was given */
    struct byte_sampler sampler;
    uint64_t last_time;
};

extern THREAD_LOCAL struct heap_thread heap_thread __attribute__((visibility("hidden")));

/* True, having counted it, if an allocation needs nothing more. Otherwise call heap_sample. */
static inline bool heap_passes(size_t size)
{
    const uint64_t span = size + !size;
    if (__builtin_expect(span >= heap_thread.sampler.countdown, false))
        return false;
    heap_thread.sampler.countdown -= span;
    return true;
}

/* `function` returned `block`, which may be NULL. */
void heap_sample(const void *function, const void *block, size_t size);

/* A function may be built on another that we wrap, as new is on malloc. These two go around a call
 * of it, and count its block unless the inner wrapper has. They keep no state that an exception
 * could leave behind. */
static inline uint64_t heap_before_call(void)
{
    heap_thread.last_block = NULL;
    return heap_thread.sampler.countdown;
}

static inline void *heap_after_call(uint64_t before, const void *function, void *block, size_t size)
{
    if (heap_thread.sampler.countdown == before && heap_thread.last_block != block &&
        !heap_passes(size))
        heap_sample(function, block, size);
    return block;
}

/* The clock, but later than this thread's last heap record. An end is timed before the memory is
 * given back and an allocation after it is had, so times order the records of one address. */
uint64_t heap_now(void);

/* The same for the end of a block, whose time serves only to order it. Where no other thread and no
 * sampled access needs ordering against it, this saves reading the clock. */
uint64_t heap_end_time(void);

/* Records an allocation, whatever its size, and marks it. */
void heap_write_allocation(const void *function, const void *block, uint64_t detail,
                           uint64_t weight);
void heap_write_end(enum heap_record type, uint64_t time, const void *address, uint64_t size);

/* Call for a marked block, before it is freed. */
void heap_release(const void *block);
