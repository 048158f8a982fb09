#include "collector/modules/waits/weights.h"

#include "collector/runtime/runtime.h"
#include "common/base/jitter.h"

enum { EXACT_WAITS = 64 }; /* so that a thread with few short waits shows them as they were */

static THREAD_LOCAL struct {
    uint64_t random;
    struct series {
        uint64_t seen;
        uint64_t position, point; /* along the short waits: where we are, and the next choice */
    } series[WAIT_SERIES];
} own;

uint64_t weights_random(void)
{
    if (!own.random)
        own.random = mix64(runtime_now() + (uintptr_t)&own);
    return jitter_next(&own.random);
}

struct weights weights_choose(enum wait_series which, uint64_t time, uint64_t threshold)
{
    struct series *series = &own.series[which];
    if (!time || time >= threshold || series->seen++ < EXACT_WAITS)
        return (struct weights){time, time != 0};
    if (!series->point)
        series->point = 1 + weights_random() % threshold;
    uint64_t weight = 0;
    for (series->position += time; series->position >= series->point; weight += threshold)
        series->point = (series->point + threshold - 1) / threshold * threshold + 1 +
                        weights_random() % threshold;
    /* The count is rounded at random. */
    return (struct weights){weight, weight ? (weight + weights_random() % time) / time : 0};
}

void weights_after_fork(void)
{
    __builtin_memset(&own, 0, sizeof own);
}
