#include "analyzer/analysis/comparing.h"

#include "analyzer/analysis/repeats.h"

/* A watchpoint with a period of 1 sees each access, and nothing else decides how many there are. */
static bool is_counted_exactly(const struct catalog *catalog, const struct metric *metric)
{
    bool is_exact = metric->meaning == MEANS_WATCHED_ACCESSES;
    for (guint i = 0; i < catalog->processes->len && is_exact; i++) {
        const struct manifest *manifest =
            ((const struct process *)catalog->processes->pdata[i])->run->manifest;
        const uint32_t index = manifest_metric(manifest, metric->name);
        is_exact = index < MAX_METRICS && manifest->metrics[index].period == 1;
    }
    return is_exact || catalog->is_exact;
}

struct noise comparison_noise(const struct analysis *analysis, uint32_t side)
{
    const struct view *view = analysis_view(analysis, false);
    const struct catalog *catalog = analysis->catalog;
    const struct profile *profile = analysis_profile(analysis);
    struct noise noise = {.metric = analysis->order.metric,
                          .offset = (size_t)side * catalog->sides.width,
                          .runs = {side_runs(&catalog->sides, 0), side_runs(&catalog->sides, side)},
                          .allows_drift = analysis->allows_drift,
                          .is_none = is_counted_exactly(catalog, analysis->order.metric),
                          .run_scatter = repeats_scatter(analysis)};
    g_autofree uint64_t *values = measure_groups(profile, view, NULL, view->functions->len);
    /* Uneven weights scatter as much as fewer even ones would. */
    struct amounts samples = profile->quality.samples;
    for (uint32_t i = 0; i < catalog->width; i++)
        if (profile->quality.squares.value[i])
            samples.value[i] =
                (uint64_t)((unsigned __int128)profile->total.value[i] * profile->total.value[i] /
                           profile->quality.squares.value[i]);
    noise_estimate(&noise, samples.value, values, 2 * (size_t)catalog->width, view->functions->len);
    return noise;
}

static void mark_flavour(const struct noise *noise, struct report_table *table,
                         enum flavour flavour, uint32_t side)
{
    struct row *rows = (struct row *)table->rows->data;
    size_t tests = 0;
    for (guint i = 0; i < table->rows->len; i++)
        tests += rows[i].values[flavour] && noise_can_test(noise, rows[i].values[flavour]);
    const struct thresholds thresholds = noise_thresholds(noise, tests);
    for (struct row *row = rows; row < rows + table->rows->len; row++) {
        if (!row->values[flavour])
            continue;
        /* The total's row shows one value as both. */
        const enum flavour measured =
            row->values[flavour] == row->values[INCLUSIVE] ? INCLUSIVE : flavour;
        const struct verdict verdict =
            noise_judge(noise, row->values[flavour],
                        row->run_variances ? row->run_variances[measured] : -1, &thresholds);
        row->significant[flavour] |= (uint16_t)((unsigned)verdict.is_beyond_noise << side);
        row->margin[flavour] = verdict.margin / (noise->metric->kind == METRIC_TIME ? 1e9 : 1);
    }
}

static bool knows_run_variances(const struct report_table *table)
{
    for (guint i = 0; i < table->rows->len; i++)
        if (g_array_index(table->rows, struct row, i).run_variances)
            return true;
    return false;
}

void comparison_mark(const struct analysis *analysis, struct report_table *table)
{
    const struct catalog *catalog = analysis->catalog;
    for (uint32_t side = 1; side < catalog->sides.count; side++) {
        if ((table->is_by_run && sides_have_repeats(&catalog->sides)) ||
            analysis->order.metric->columns &
                (catalog_recorded_columns(catalog, 0) ^ catalog_recorded_columns(catalog, side)))
            continue;
        const struct noise noise = comparison_noise(analysis, side);
        table->is_untested = noise_has_repeats(&noise) && !knows_run_variances(table);
        if (table->is_untested)
            return;
        for (enum flavour flavour = 0; flavour < FLAVOURS; flavour++)
            mark_flavour(&noise, table, flavour, side);
        table->has_margins = noise_has_repeats(&noise) && noise.metric->kind != METRIC_RATIO;
        table->drifts[side] = noise.allows_drift ? noise.drift : 0;
    }
}

static const uint64_t *means_of(const struct catalog *catalog, struct report_table *table,
                                const uint64_t *sums)
{
    uint64_t *means = table_keep(table, g_memdup2(sums, catalog->width * sizeof *sums));
    sides_take_means(&catalog->sides, means);
    return means;
}

const uint64_t *comparison_take_means(const struct analysis *analysis, struct report_table *table)
{
    const struct catalog *catalog = analysis->catalog;
    const uint64_t *total = analysis_profile(analysis)->total.value;
    if (!sides_have_repeats(&catalog->sides) || table->is_by_run)
        return total;
    for (guint i = 0; i < table->rows->len; i++) {
        struct row *row = &g_array_index(table->rows, struct row, i);
        for (enum flavour flavour = 0; flavour < FLAVOURS; flavour++)
            if (row->values[flavour])
                row->values[flavour] = means_of(catalog, table, row->values[flavour]);
    }
    return means_of(catalog, table, total);
}
