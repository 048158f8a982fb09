#include "collector/runtime/tick_rhythm.h"

#define LEAST_SYSTEM_SHARE 0.05

enum {
    FIRST_SPAN = 256, /* ticks */
    LEAST_SLEEPS = 8,
    LEAST_CYCLES = 8,
    DEVIATIONS = 5,
};

void rhythm_start(struct tick_rhythm *rhythm, uint64_t tick_length, struct rhythm_reading now)
{
    *rhythm = (struct tick_rhythm){
        .tick_length = tick_length, .span_length = FIRST_SPAN * tick_length, .start = now};
}

static uint32_t first_of_cycle(uint32_t length)
{
    return length * (length - 1) / 2;
}

bool rhythm_hit(struct tick_rhythm *rhythm, uint64_t time, bool is_in_kernel)
{
    if (!rhythm->hits++)
        rhythm->first_hit_time = time;
    rhythm->kernel_hits += is_in_kernel;
    const uint32_t tick =
        (uint32_t)((time - rhythm->first_hit_time + rhythm->tick_length / 2) / rhythm->tick_length);
    for (uint32_t length = 2; length <= RHYTHM_LONGEST_CYCLE; length++)
        rhythm->folded[first_of_cycle(length) + tick % length]++;
    return time - rhythm->start.time >= rhythm->span_length;
}

static bool is_far_above(double count, double bound, double variance)
{
    return count > bound &&
           (count - bound) * (count - bound) > DEVIATIONS * DEVIATIONS * (variance + 1);
}

/* The bounds leave room for ticks that merge, and for time that a hypervisor steals. */
static bool has_unfair_count(double hits, double fair, double ticks)
{
    const double variance = fair < ticks ? fair * (1 - fair / ticks) : 0;
    return is_far_above(hits, 1.05 * fair, variance) || is_far_above(0.75 * fair, hits, variance);
}

/* Whether some ticks of the cycle nearly always hit, some nearly never, and few do neither. */
static bool has_cycle(const struct tick_rhythm *rhythm, uint32_t length, uint64_t ticks)
{
    const uint64_t cycles = ticks / length;
    uint64_t regular_hits = 0;
    bool has_gap = false;
    for (uint32_t i = 0; i < length; i++) {
        const uint64_t hits = rhythm->folded[first_of_cycle(length) + i];
        regular_hits += 4 * hits >= 3 * cycles ? hits : 0;
        has_gap |= 8 * hits <= cycles;
    }
    return cycles >= LEAST_CYCLES && has_gap && 10 * regular_hits > 9 * (uint64_t)rhythm->hits;
}

static bool is_in_step(const struct tick_rhythm *rhythm, struct rhythm_reading now)
{
    const struct rhythm_reading *start = &rhythm->start;
    const double tick = (double)rhythm->tick_length;
    const double fair_in_kernel = (double)(now.system_time - start->system_time) / tick;
    if (now.system_time &&
        is_far_above(rhythm->kernel_hits, 2 * fair_in_kernel, rhythm->kernel_hits))
        return true;
    /* Or the tick keeps missing the kernel. A few percent may be out of any tick's reach. */
    const double share = fair_in_kernel * tick / (double)(now.cpu_time - start->cpu_time + 1),
                 expected = share * rhythm->hits;
    if (share > LEAST_SYSTEM_SHARE && 3 * rhythm->kernel_hits < expected &&
        is_far_above(expected, rhythm->kernel_hits, expected * (1 - share)))
        return true;
    /* The scheduler takes turns by the tick too, but wherever the thread happens to be. */
    const uint64_t sleeps = now.sleeps - start->sleeps;
    if (sleeps < LEAST_SLEEPS || sleeps < 2 * (now.preemptions - start->preemptions))
        return false;
    const uint64_t ticks = (now.time - start->time) / rhythm->tick_length;
    for (uint32_t length = 2; length <= RHYTHM_LONGEST_CYCLE; length++)
        if (has_cycle(rhythm, length, ticks))
            return true;
    return has_unfair_count(rhythm->hits, (double)(now.cpu_time - start->cpu_time) / tick,
                            (double)ticks);
}

bool rhythm_can_judge(const struct tick_rhythm *rhythm, uint64_t time)
{
    return time - rhythm->start.time >= 2 * LEAST_CYCLES * rhythm->tick_length;
}

bool rhythm_judge(struct tick_rhythm *rhythm, struct rhythm_reading now)
{
    const bool verdict = is_in_step(rhythm, now);
    const uint64_t next_length = 2 * rhythm->span_length;
    rhythm_start(rhythm, rhythm->tick_length, now);
    rhythm->span_length = next_length;
    return verdict;
}
