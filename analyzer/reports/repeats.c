#include "analyzer/reports/repeats.h"

#include <math.h>

/* Of each side's runs so far, by Welford's method. */
struct moments {
    double mean[2], squares;
};

static void add_run(struct moments *moments, const struct catalog *catalog, guint run,
                    double amount)
{
    const uint32_t side = catalog_side_of(catalog, run);
    const double step = amount - moments->mean[side];
    moments->mean[side] += step / (run - side * catalog->runs_before + 1);
    moments->squares += step * (amount - moments->mean[side]);
}

static bool has_freedom(const struct catalog *catalog)
{
    return catalog_has_repeats(catalog) && catalog->experiments->len > 2;
}

static double pooled_variance(const struct moments *moments, const struct catalog *catalog)
{
    return moments->squares / (catalog->experiments->len - 2);
}

static double amount_in_run(const struct analysis *analysis, guint run, const uint64_t *values)
{
    const struct catalog *catalog = analysis->catalog;
    return (double)metric_amount(analysis->order.metric,
                                 values +
                                     (size_t)catalog_side_of(catalog, run) * catalog->side_width);
}

double *repeats_variances(struct analysis *analysis, const struct view *view,
                          const uint32_t *group_of_frame, uint32_t group_count)
{
    const struct catalog *catalog = analysis->catalog;
    if (!has_freedom(catalog))
        return NULL;
    const size_t count = 2 * (size_t)group_count;
    g_autofree struct moments *moments = g_new0(struct moments, count);
    for (guint run = 0; run < catalog->experiments->len; run++) {
        g_autofree uint64_t *values =
            measure_groups(analysis_profile_of(analysis, run), view, group_of_frame, group_count);
        for (size_t i = 0; i < count; i++)
            add_run(&moments[i], catalog, run,
                    amount_in_run(analysis, run, values + i * catalog->width));
    }
    double *variances = g_new(double, count);
    for (size_t i = 0; i < count; i++)
        variances[i] = pooled_variance(&moments[i], catalog);
    return variances;
}

double repeats_scatter(struct analysis *analysis)
{
    const struct catalog *catalog = analysis->catalog;
    if (!has_freedom(catalog))
        return 0;
    struct moments moments = {0};
    for (guint run = 0; run < catalog->experiments->len; run++)
        add_run(&moments, catalog, run,
                amount_in_run(analysis, run, analysis_profile_of(analysis, run)->total.value));
    const double mean = fmax((moments.mean[0] + moments.mean[1]) / 2, 1);
    return pooled_variance(&moments, catalog) / (mean * mean);
}
