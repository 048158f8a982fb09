/* Whether a difference between two experiments is more than chance. analyzer(1) states the test.
 *
 * A difference must stand out from sampling noise twice: as measured, and after allowing for the
 * drift, which is the change that the unchanged functions share because the machine was faster or
 * slower. Only the first would flag two runs of one program on any shared host. */
#pragma once

#include "analyzer/metrics/metric.h"

/* Between the first experiment and one other, for one metric. */
struct noise {
    const struct metric *metric;
    size_t offset;         /* of the other experiment's columns */
    double weights[2];     /* of the metric's mean sample, in each */
    double drift;          /* a factor, 1 for none */
    double drift_variance; /* relative */
    double dispersion;     /* the functions' scatter over what sampling explains; at least 1 */
    bool is_none;          /* both were counted exactly, so every difference is real */
};

/* From the exclusive values of `count` functions, which are `stride` apart. `samples` says how many
 * added to each column. */
struct noise noise_estimate(const struct metric *metric, size_t offset, const uint64_t *samples,
                            const uint64_t *values, size_t stride, size_t count);

/* Whether the row has enough samples to be tested at all. */
bool noise_can_test(const struct noise *noise, const uint64_t *values);

/* In standard deviations: for the difference as measured, and net of the drift. */
struct threshold {
    double plain, net;
};

/* What keeps false alarms rare among that many tests. */
struct threshold noise_threshold(size_t tests);

bool noise_is_exceeded(const struct noise *noise, const uint64_t *values,
                       struct threshold threshold);
