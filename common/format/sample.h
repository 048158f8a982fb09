/* What a sample record holds besides its stack, as the writer takes it and the reader gives it. */
#pragma once

#include "common/format/format.h"

struct branch {
    uint64_t from, to;
    uint64_t facts; /* enum branch_fact */
};

struct sample {
    uint32_t flags; /* enum sample_flag: which of the optional fields hold */
    uint32_t metric;
    uint64_t time; /* nanoseconds on the monotonic clock */
    uint64_t weight;
    uint64_t event_pc;
    uint64_t data_address, data_place, data_source, latency;
    uint64_t branch_from, branch_to;
    uint64_t time_enabled, time_running; /* the weight is to be scaled by their ratio */
    /* A language runtime's account of the thread. The words are in the same order as the frames. */
    uint64_t language, language_state;
    const uint64_t *language_words;
    uint32_t language_depth;
    uint32_t branch_count;
    const struct branch *branches; /* the newest first */
    /* The lock, file or heap block that it is about. Its metric gives the two their meaning. */
    uint64_t subject, subject_detail;
    /* The thread's last sample was at the same PC. The leap_bit of each sign since. */
    uint64_t leaps;
    uint64_t kernel_stack; /* its number among the run's: see store/kernel_stacks.h */
};

/* All zero. On x86-64 a copy of this is several times quicker than the `rep stos` of an
 * initialiser, which matters to those who make millions of samples a second. */
extern const struct sample blank_sample __attribute__((visibility("hidden")));

/* A counter that had its hardware only part of the time is taken to have gone on at that rate. */
static inline uint64_t sample_scaled_weight(const struct sample *sample)
{
    return sample->flags & SAMPLE_MULTIPLEXED && sample->time_running
               ? (uint64_t)((unsigned __int128)sample->weight * sample->time_enabled /
                            sample->time_running)
               : sample->weight;
}

/* What a metric's samples have weighed so far, as counted and as scaled. */
struct scaled_sums {
    uint64_t counted, scaled;
};

/* Sets a sample to be scaled by `enabled` over `running`. That ratio is far too high just after an
 * event's first wait for a counter, so all samples together never get more than it gives by now. */
static inline void sample_scale_within(struct sample *sample, uint64_t enabled, uint64_t running,
                                       struct scaled_sums earlier)
{
    const double ratio = (double)enabled / (double)running, weight = (double)sample->weight,
                 room = ((double)earlier.counted + weight) * ratio - (double)earlier.scaled,
                 scaled = room < weight * ratio ? room : weight * ratio;
    if (scaled >= weight + 1 && sample->weight) {
        sample->flags |= SAMPLE_MULTIPLEXED;
        sample->time_enabled = (uint64_t)scaled;
        sample->time_running = sample->weight;
    }
}
