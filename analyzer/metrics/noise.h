/* Whether a difference between two sides is more than chance. analyzer(1) states the test.
 *
 * Between two single runs only the noise of sampling is known. Repeated runs show all of it, the
 * machine's too. The drift is the change that the unchanged functions share; if it is to be put
 * down to the machine, a difference must stand out both as measured and net of it. */
#pragma once

#include "analyzer/metrics/metric.h"

/* Between the first side and one other, for one metric. */
struct noise {
    /* The caller's. */
    const struct metric *metric;
    size_t offset;    /* of the other side's columns */
    uint32_t runs[2]; /* that each side's columns are the sum of */
    bool allows_drift;
    bool is_none;       /* both were counted exactly, so every difference is real */
    double run_scatter; /* with repeats: the variance of a run's total over its mean squared */

    double weights[2];     /* of the metric's mean sample, in each */
    double stackless[2];   /* how many samples the amounts that have none are worth */
    double totals[2];      /* of a mean run */
    double drift;          /* a factor, 1 for none */
    double drift_variance; /* relative */
    double dispersion;     /* the functions' scatter over what sampling explains; at least 1 */
};

/* Completes it from the exclusive values of `count` functions, which are `stride` apart. `samples`
 * says how many added to each column. */
void noise_estimate(struct noise *noise, const uint64_t *samples, const uint64_t *values,
                    size_t stride, size_t count);

static inline bool noise_has_repeats(const struct noise *noise)
{
    return noise->runs[0] + noise->runs[1] > 2;
}

/* Whether the row has enough samples to be tested at all. */
bool noise_can_test(const struct noise *noise, const uint64_t *values);

/* In standard errors: for the difference as measured, and net of the drift. */
struct threshold {
    double plain, net;
};

/* What keeps false alarms rare in a report: the total's, and that of each of `tests` other rows. */
struct thresholds {
    struct threshold total, part;
};
struct thresholds noise_thresholds(const struct noise *noise, size_t tests);

struct verdict {
    bool is_beyond_noise;
    double margin; /* with repeats: half the interval around the change of the mean, as an amount */
};

/* `run_variance` is that of the row's amount between one side's runs; if it is negative, the row is
 * taken to vary as the total does. */
struct verdict noise_judge(const struct noise *noise, const uint64_t *values, double run_variance,
                           const struct thresholds *thresholds);
