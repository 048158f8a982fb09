#include "collector/modules/waits/blocking.h"

#include "collector/runtime/passing_thread.h"
#include "collector/runtime/runtime.h"

enum {
    READING_LIFETIME = 50000,
    SHORTEST_BLOCK = 2000, /* a thread cannot sleep and be woken in much less */
};

static THREAD_LOCAL struct reading latest;

static uint64_t voluntary_switches(void)
{
    return (uint64_t)usage_without_passing_threads().ru_nvcsw;
}

static struct reading take_reading(uint64_t switches)
{
    /* In this order, since asking for the CPU time can end the thread's time slice. */
    const uint64_t cpu_time = sys_clock(CLOCK_THREAD_CPUTIME_ID);
    return latest = (struct reading){runtime_now(), cpu_time, switches};
}

bool blocking_is_in_burst(uint64_t now)
{
    return now - latest.time <= READING_LIFETIME;
}

uint64_t blocking_prepare(struct reading *before, uint64_t now)
{
    const bool is_recent = blocking_is_in_burst(now);
    *before = is_recent ? latest : take_reading(voluntary_switches());
    return is_recent ? now : before->time;
}

uint64_t blocking_measure(const struct reading *before, uint64_t elapsed)
{
    const uint64_t switches = elapsed < SHORTEST_BLOCK ? before->switches : voluntary_switches();
    if (switches == before->switches)
        return 0;
    const struct reading after = take_reading(switches);
    const uint64_t away = excess(after.time - before->time, after.cpu_time - before->cpu_time);
    return away < elapsed ? away : elapsed;
}

void blocking_forget(void)
{
    latest.time = 0;
}
