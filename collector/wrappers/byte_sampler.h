/* Chooses which of a thread's allocations are recorded, and gives them their weights.
 *
 * The bytes that the thread allocates are cut into intervals, each with one point at random. A
 * block weighs an interval for each point in it, so its expected weight is its size, whatever the
 * program's rhythm. A block of an interval or more is always chosen, and weighs its size. */
#pragma once

#include "collector/runtime/runtime.h"
#include "common/base/bytes.h"

/* Zero until it has begun. */
struct byte_sampler {
    /* Bytes to the next point or the interval's end. A shorter block only needs subtracting. */
    uint64_t countdown;
    uint64_t interval, after_point;
    bool is_before_point;
    uint64_t random;
};

/* The interval after `allocated` bytes, if about `samples` intervals are to make up the total. */
static inline uint64_t paced_interval(uint64_t allocated, uint64_t samples, uint64_t shortest,
                                      uint64_t longest)
{
    const uint64_t paced = allocated / samples;
    return paced < shortest ? shortest : paced < longest ? paced : longest;
}

static inline void byte_sampler_begin(struct byte_sampler *sampler, uint64_t interval)
{
    sampler->random = sampler->random ? sampler->random + UINT64_C(0x9e3779b97f4a7c15)
                                      : mix64(runtime_now()) ^ (uintptr_t)sampler;
    sampler->interval = interval;
    sampler->countdown = 1 + (uint64_t)((unsigned __int128)mix64(sampler->random) * interval >> 64);
    sampler->after_point = interval - sampler->countdown;
    sampler->is_before_point = true;
}

/* The weight of the next block, or 0. Any interval that begins now has the length `interval`. */
static inline uint64_t byte_sampler_weigh(struct byte_sampler *sampler, uint64_t size,
                                          uint64_t interval)
{
    if (!sampler->interval)
        byte_sampler_begin(sampler, interval);
    if (size >= sampler->interval)
        return size;
    uint64_t weight = 0;
    while (size >= sampler->countdown) {
        size -= sampler->countdown;
        if (sampler->is_before_point) {
            weight += sampler->interval;
            sampler->countdown = sampler->after_point;
            sampler->is_before_point = false;
        } else {
            byte_sampler_begin(sampler, interval);
        }
    }
    sampler->countdown -= size;
    return weight;
}

/* Whether the calling thread has called malloc only because a module samples a virtual machine's
 * heap. NULL if there is no such module. */
__attribute__((weak, visibility("hidden"))) bool malloc_is_for_sampling(size_t size);
