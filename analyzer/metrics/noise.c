#include "analyzer/metrics/noise.h"

#include "analyzer/metrics/quantile.h"

#include <math.h>

/* For a whole report, in both directions. The total decides most gates, so it has the most. */
#define FALSE_ALARMS_OF_TOTAL 0.03
#define FALSE_ALARMS_OF_PARTS 0.015
#define USUAL_TIME_WEIGHT 1e6 /* nanoseconds, for a side that has no sample to tell */
#define MOST_DRIFT 1.5        /* a factor; a larger change of everything is the program's own */
#define LEAST_REFERENCE 0.1   /* the share of the samples from which a drift can be told */
#define MOST_FOR_WAITS 100    /* samples, since waiting varies by a tenth between equal runs */
#define NORMAL_QUARTILE 0.6745

enum { FEWEST_SAMPLES = 10, FEWEST_FOR_DISPERSION = 8 };

/* Values are of a mean run, and samples of all. */
struct pair {
    double value[2], samples[2];
};

/* A row counts the samples of all metrics together, so its value may tell of fewer. */
static struct pair pair_of(const struct noise *noise, const uint64_t *values)
{
    struct pair pair;
    for (size_t i = 0; i < 2; i++) {
        const uint64_t *side = values + i * noise->offset;
        const double sum = (double)metric_amount(noise->metric, side);
        pair.value[i] = sum / noise->runs[i];
        pair.samples[i] =
            fmin((double)side[COLUMN_SAMPLES] + noise->stackless[i], ceil(sum / noise->weights[i]));
        if (noise->metric->is_exact) /* each byte or block is a sample */
            pair.samples[i] = sum;
        if (noise->metric->grain)
            pair.samples[i] = fmin(ceil(sum / (double)noise->metric->grain), MOST_FOR_WAITS);
    }
    return pair;
}

static void add_pair(struct pair *sum, struct pair pair, double sign)
{
    for (int i = 0; i < 2; i++) {
        sum->value[i] += sign * pair.value[i];
        sum->samples[i] += sign * pair.samples[i];
    }
}

/* Counts are taken to be Poisson; a side without samples might as well have had one. */
static double variance_of(struct pair pair, int side)
{
    const int known = pair.samples[side] > 0 ? side : !side;
    const double weight = pair.value[known] / fmax(pair.samples[known], 1);
    return weight * weight * fmax(pair.samples[side], 1);
}

/* In standard deviations. */
static double deviation(struct pair pair, double drift, double drift_variance)
{
    const double expected = pair.value[0] * drift;
    const double variance = variance_of(pair, 0) * drift * drift + variance_of(pair, 1) +
                            expected * expected * drift_variance;
    return variance > 0 ? (pair.value[1] - expected) / sqrt(variance) : 0;
}

static void take_drift_from(struct noise *noise, struct pair reference, struct pair total)
{
    const bool is_enough = !noise->metric->ignores_speed && reference.value[0] > 0 &&
                           reference.samples[0] > LEAST_REFERENCE * total.samples[0] &&
                           reference.samples[1] > LEAST_REFERENCE * total.samples[1];
    noise->drift =
        is_enough ? fmin(fmax(reference.value[1] / reference.value[0], 1 / MOST_DRIFT), MOST_DRIFT)
                  : 1;
    noise->drift_variance = is_enough ? 1 / reference.samples[0] + 1 / reference.samples[1] : 0;
}

bool noise_can_test(const struct noise *noise, const uint64_t *values)
{
    const struct pair pair = pair_of(noise, values);
    return noise->metric->kind != METRIC_RATIO &&
           pair.samples[0] + pair.samples[1] >= (noise->is_none ? 0 : FEWEST_SAMPLES);
}

/* The net difference must have the sign of the plain one, so its test is one-sided. */
static struct threshold threshold_for(const struct noise *noise, double chance)
{
    const uint32_t freedom = noise->runs[0] + noise->runs[1] - 2;
    return (struct threshold){exceeded_with_chance(chance / 2, freedom),
                              exceeded_with_chance(chance, freedom)};
}

struct thresholds noise_thresholds(const struct noise *noise, size_t tests)
{
    return (struct thresholds){threshold_for(noise, FALSE_ALARMS_OF_TOTAL),
                               threshold_for(noise, FALSE_ALARMS_OF_PARTS / (double)MAX(tests, 1))};
}

static bool is_total(const struct noise *noise, struct pair pair)
{
    return pair.value[0] >= noise->totals[0] && pair.value[1] >= noise->totals[1];
}

/* A few runs can agree by luck, but never more closely than sampling allows. The total is the
 * kernel's, so sampling only decides a row's share of it. */
static double variance_between_means(const struct noise *noise, struct pair pair,
                                     double run_variance)
{
    const double mean = (pair.value[0] + pair.value[1]) / 2;
    const double by_runs = (run_variance < 0 ? noise->run_scatter * mean * mean : run_variance) *
                           (1.0 / noise->runs[0] + 1.0 / noise->runs[1]);
    const double rest = 1 - 2 * mean / fmax(noise->totals[0] + noise->totals[1], 1);
    const double by_sampling =
        noise->is_none ? 0 : (variance_of(pair, 0) + variance_of(pair, 1)) * fmax(rest, 0);
    return run_variance < 0 ? by_runs + by_sampling : fmax(by_runs, by_sampling);
}

struct verdict noise_judge(const struct noise *noise, const uint64_t *values, double run_variance,
                           const struct thresholds *thresholds)
{
    const struct pair pair = pair_of(noise, values);
    const struct threshold threshold = is_total(noise, pair) ? thresholds->total : thresholds->part;
    const double change = pair.value[1] - pair.value[0];
    if (noise_has_repeats(noise)) {
        const double error = sqrt(variance_between_means(noise, pair, run_variance)),
                     net = pair.value[1] - pair.value[0] * noise->drift;
        return (struct verdict){noise_can_test(noise, values) && change * net > 0 &&
                                    fabs(change) > threshold.plain * error &&
                                    fabs(net) > threshold.net * error,
                                threshold.plain * error};
    }
    /* A part of an exactly recorded heap may move between functions from run to run. */
    if (noise->is_none || (noise->metric->is_exact && is_total(noise, pair)))
        return (struct verdict){metric_value(noise->metric, values) !=
                                    metric_value(noise->metric, values + noise->offset),
                                0};
    const double plain = deviation(pair, 1, 0),
                 net = deviation(pair, noise->drift, noise->drift_variance);
    return (struct verdict){
        noise_can_test(noise, values) && plain * net > 0 && fabs(plain) > threshold.plain &&
            fabs(net) > threshold.net * (is_total(noise, pair) ? 1 : noise->dispersion),
        0};
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_of(double *numbers, size_t count)
{
    qsort(numbers, count, sizeof *numbers, compare_doubles);
    return numbers[count / 2];
}

/* Around the change that they share. By medians, so that the few that really changed do not count.
 */
static double dispersion_of(const struct noise *noise, const GPtrArray *rows)
{
    if (rows->len < FEWEST_FOR_DISPERSION)
        return 1;
    g_autofree double *numbers = g_new(double, rows->len);
    for (guint i = 0; i < rows->len; i++) {
        const struct pair pair = pair_of(noise, rows->pdata[i]);
        numbers[i] = pair.value[1] / fmax(pair.value[0], 1);
    }
    const double shared = median_of(numbers, rows->len);
    for (guint i = 0; i < rows->len; i++)
        numbers[i] = fabs(deviation(pair_of(noise, rows->pdata[i]), shared, 0));
    return fmax(median_of(numbers, rows->len) / NORMAL_QUARTILE, 1);
}

static void weigh_side(struct noise *noise, size_t side, const uint64_t *samples,
                       const uint64_t *values, size_t stride, size_t count)
{
    double sampled = 0, stackless = 0;
    for (const uint64_t *row = values; row < values + stride * count; row += stride)
        *(row[COLUMN_SAMPLES] ? &sampled : &stackless) += (double)metric_amount(noise->metric, row);
    const double taken = (double)metric_amount(noise->metric, samples);
    noise->weights[side] = sampled > 0 && taken > 0             ? sampled / taken
                           : noise->metric->kind == METRIC_TIME ? USUAL_TIME_WEIGHT
                                                                : 1;
    noise->stackless[side] = ceil(stackless / noise->weights[side]);
    noise->totals[side] = (sampled + stackless) / noise->runs[side];
}

/* Each function is first judged against all the others. */
static void estimate_drift(struct noise *noise, const GPtrArray *rows, struct pair total)
{
    struct pair unchanged = total;
    const struct thresholds thresholds = noise_thresholds(noise, rows->len);
    for (guint i = 0; i < rows->len; i++) {
        struct pair others = total;
        add_pair(&others, pair_of(noise, rows->pdata[i]), -1);
        take_drift_from(noise, others, total);
        if (noise_judge(noise, rows->pdata[i], -1, &thresholds).is_beyond_noise)
            add_pair(&unchanged, pair_of(noise, rows->pdata[i]), -1);
    }
    take_drift_from(noise, unchanged, total);
}

void noise_estimate(struct noise *noise, const uint64_t *samples, const uint64_t *values,
                    size_t stride, size_t count)
{
    noise->drift = noise->dispersion = 1;
    noise->drift_variance = 0;
    for (size_t side = 0; side < 2; side++)
        weigh_side(noise, side, samples + side * noise->offset, values + side * noise->offset,
                   stride, count);
    struct pair total = {0};
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (const uint64_t *row = values; row < values + stride * count; row += stride) {
        add_pair(&total, pair_of(noise, row), 1);
        if (noise_can_test(noise, row))
            g_ptr_array_add(rows, (void *)row);
    }
    if (noise->allows_drift && !noise->is_none)
        estimate_drift(noise, rows, total);
    noise->dispersion = dispersion_of(noise, rows);
}
