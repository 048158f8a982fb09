#include "analyzer/metrics/noise.h"

#include <math.h>

#define FALSE_ALARM_RATE 0.04 /* for a whole report */
#define MOST_DRIFT 1.5        /* a factor; a larger change of everything is the program's own */
#define LEAST_REFERENCE 0.1   /* the share of the samples from which a drift can be told */
#define NORMAL_QUARTILE 0.6745

enum { FEWEST_SAMPLES = 10, FEWEST_FOR_DISPERSION = 8 };

struct pair {
    double value[2], samples[2];
};

/* A row counts the samples of all metrics together, so its value may tell of fewer. */
static struct pair pair_of(const struct noise *noise, const uint64_t *values)
{
    struct pair pair;
    for (size_t i = 0; i < 2; i++) {
        const uint64_t *side = values + i * noise->offset;
        pair.value[i] = (double)metric_amount(noise->metric, side);
        pair.samples[i] = noise->weights[i] > 0 ? fmin((double)side[COLUMN_SAMPLES],
                                                       ceil(pair.value[i] / noise->weights[i]))
                                                : 0;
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
    const double weight = pair.value[known] / pair.samples[known];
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
    const bool is_enough = reference.value[0] > 0 &&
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
           pair.samples[0] + pair.samples[1] >= FEWEST_SAMPLES;
}

static double exceeded_with_chance(double chance)
{
    double low = 0, high = 10;
    while (high - low > 1e-3) {
        const double middle = (low + high) / 2;
        *(erfc(middle / M_SQRT2) / 2 > chance ? &low : &high) = middle;
    }
    return high;
}

/* The net difference must have the sign of the plain one, so its test is one-sided. */
struct threshold noise_threshold(size_t tests)
{
    const double chance = FALSE_ALARM_RATE / (double)MAX(tests, 1);
    return (struct threshold){exceeded_with_chance(chance / 2), exceeded_with_chance(chance)};
}

bool noise_is_exceeded(const struct noise *noise, const uint64_t *values,
                       struct threshold threshold)
{
    if (noise->is_none)
        return metric_value(noise->metric, values) !=
               metric_value(noise->metric, values + noise->offset);
    if (!noise_can_test(noise, values))
        return false;
    const struct pair pair = pair_of(noise, values);
    const double plain = deviation(pair, 1, 0),
                 net = deviation(pair, noise->drift, noise->drift_variance);
    return plain * net > 0 && fabs(plain) > threshold.plain &&
           fabs(net) > threshold.net * noise->dispersion;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* A median, so that the few functions that really changed do not count. */
static double dispersion_of(const struct noise *noise, const GPtrArray *rows)
{
    if (rows->len < FEWEST_FOR_DISPERSION)
        return 1;
    g_autofree double *sizes = g_new(double, rows->len);
    for (guint i = 0; i < rows->len; i++)
        sizes[i] = fabs(deviation(pair_of(noise, rows->pdata[i]), noise->drift, 0));
    qsort(sizes, rows->len, sizeof *sizes, compare_doubles);
    return fmax(sizes[rows->len / 2] / NORMAL_QUARTILE, 1);
}

struct noise noise_estimate(const struct metric *metric, size_t offset, const uint64_t *samples,
                            const uint64_t *values, size_t stride, size_t count)
{
    struct noise noise = {metric, offset, {0, 0}, 1, 0, 1, false};
    for (size_t side = 0; side < 2; side++)
        for (size_t i = 0; i < count; i++)
            noise.weights[side] +=
                (double)metric_amount(metric, values + i * stride + side * offset) /
                (double)MAX(metric_amount(metric, samples + side * offset), 1);
    struct pair total = {0};
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (const uint64_t *row = values; row < values + stride * count; row += stride) {
        add_pair(&total, pair_of(&noise, row), 1);
        if (noise_can_test(&noise, row))
            g_ptr_array_add(rows, (void *)row);
    }
    /* Each function is first judged against all the others. */
    struct pair unchanged = total;
    const struct threshold threshold = noise_threshold(rows->len);
    for (guint i = 0; i < rows->len; i++) {
        struct pair others = total;
        add_pair(&others, pair_of(&noise, rows->pdata[i]), -1);
        take_drift_from(&noise, others, total);
        if (noise_is_exceeded(&noise, rows->pdata[i], threshold))
            add_pair(&unchanged, pair_of(&noise, rows->pdata[i]), -1);
    }
    take_drift_from(&noise, unchanged, total);
    noise.dispersion = dispersion_of(&noise, rows);
    return noise;
}
