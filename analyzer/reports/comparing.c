#include "analyzer/reports/comparing.h"

#include "analyzer/reports/reports.h"

struct noise comparison_noise(struct analysis *analysis, uint32_t side)
{
    const struct view *view = analysis_view(analysis, false);
    const struct catalog *catalog = analysis->catalog;
    if (catalog->is_exact)
        return (struct noise){analysis->order.metric, (size_t)side * catalog->side_width,
                              .is_none = true};
    g_autofree uint64_t *values =
        measure_groups(analysis_profile(analysis), view, NULL, view->functions->len);
    /* Uneven weights scatter as much as fewer even ones would. */
    const struct profile *profile = analysis->profile;
    struct amounts samples = profile->quality.samples;
    for (uint32_t i = 0; i < catalog->width; i++)
        if (profile->quality.squares.value[i])
            samples.value[i] =
                (uint64_t)((unsigned __int128)profile->total.value[i] * profile->total.value[i] /
                           profile->quality.squares.value[i]);
    return noise_estimate(analysis->order.metric, (size_t)side * catalog->side_width, samples.value,
                          values, 2 * (size_t)catalog->width, view->functions->len);
}

static void mark_flavour(const struct noise *noise, struct report_table *table,
                         enum flavour flavour, uint32_t side)
{
    struct row *rows = (struct row *)table->rows->data;
    size_t tests = 0;
    for (guint i = 0; i < table->rows->len; i++)
        tests += rows[i].values[flavour] && noise_can_test(noise, rows[i].values[flavour]);
    const struct threshold threshold = noise_threshold(tests);
    for (guint i = 0; i < table->rows->len; i++)
        if (rows[i].values[flavour] && noise_is_exceeded(noise, rows[i].values[flavour], threshold))
            rows[i].significant[flavour] |= (uint16_t)(1U << side);
}

void comparison_mark(struct analysis *analysis, struct report_table *table)
{
    for (uint32_t side = 1; side < analysis->catalog->sides; side++) {
        if (analysis->order.metric->columns & (catalog_recorded_columns(analysis->catalog, 0) ^
                                               catalog_recorded_columns(analysis->catalog, side)))
            continue;
        const struct noise noise = comparison_noise(analysis, side);
        for (enum flavour flavour = 0; flavour < FLAVOURS; flavour++)
            mark_flavour(&noise, table, flavour, side);
    }
}

bool comparison_report_regressions(struct analysis *analysis, double percent)
{
    const struct catalog *catalog = analysis->catalog;
    const struct metric *metric = analysis->order.metric;
    g_autoptr(report_table) table = function_table(analysis);
    comparison_mark(analysis, table);
    bool is_found = false;
    for (uint32_t side = 1; side < catalog->sides; side++) {
        for (guint i = 0; i < table->rows->len; i++) {
            const struct row *row = &g_array_index(table->rows, struct row, i);
            const double before = metric_value(metric, row->values[EXCLUSIVE]),
                         after = metric_value(metric, row->values[EXCLUSIVE] +
                                                          (size_t)side * catalog->side_width);
            if (!(row->significant[EXCLUSIVE] >> side & 1) || after <= before * (1 + percent / 100))
                continue;
            g_autofree char *rise = before > 0
                                        ? g_strdup_printf("up %.1f%%", 100 * (after / before - 1))
                                        : g_strdup("new");
            say("regression in %s: the %s of %s is %s, from %g to %g",
                ((const struct experiment *)catalog->experiments->pdata[side])->path, metric->name,
                row->label, rise, before, after);
            is_found = true;
        }
    }
    return is_found;
}
