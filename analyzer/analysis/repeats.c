#include "analyzer/analysis/repeats.h"

#include <math.h>

/* Of each side's runs so far, by Welford's method. */
struct moments {
    double mean[2], squares;
};

static void add_run(struct moments *moments, const struct catalog *catalog, guint run,
                    double amount)
{
    const uint32_t side = side_of(&catalog->sides, run);
    const double step = amount - moments->mean[side];
    moments->mean[side] += step / (run - side * catalog->sides.runs[0] + 1);
    moments->squares += step * (amount - moments->mean[side]);
}

static bool has_freedom(const struct catalog *catalog)
{
    return sides_have_repeats(&catalog->sides) && catalog->experiments->len > 2;
}

static double pooled_variance(const struct moments *moments, const struct catalog *catalog)
{
    return moments->squares / (catalog->experiments->len - 2);
}

static double amount_in_run(const struct analysis *analysis, guint run, const uint64_t *values)
{
    const struct sides *sides = analysis->order.sides;
    return (double)metric_amount(analysis->order.metric,
                                 side_values(sides, values, side_of(sides, run)));
}

double *repeats_variances(const struct analysis *analysis, const struct view *view,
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

double repeats_scatter(const struct analysis *analysis)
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

struct keyed_row {
    double amounts[FLAVOURS]; /* in the run in hand */
    struct moments moments[FLAVOURS];
};

struct keyed_rows {
    const struct analysis *analysis;
    guint run;
    GHashTable *by_key;
};

bool keyed_rows_add(struct keyed_rows *rows, const void *key, enum flavour flavour,
                    const uint64_t *values)
{
    struct keyed_row *row = g_hash_table_lookup(rows->by_key, key);
    if (row)
        row->amounts[flavour] += amount_in_run(rows->analysis, rows->run, values);
    return row;
}

void repeats_measure_rows(const struct analysis *analysis, struct report_table *table,
                          run_measurer *measure, const void *context)
{
    const struct catalog *catalog = analysis->catalog;
    if (!has_freedom(catalog))
        return;
    const size_t count = table->rows->len;
    struct row *shown = (struct row *)table->rows->data;
    g_autofree struct keyed_row *all = g_new0(struct keyed_row, count);
    g_autoptr(GHashTable) by_key = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < count; i++)
        g_hash_table_insert(by_key, (void *)shown[i].subject, &all[i]);
    for (guint run = 0; run < catalog->experiments->len; run++) {
        measure(analysis_profile_of(analysis, run), &(struct keyed_rows){analysis, run, by_key},
                context);
        for (struct keyed_row *row = all; row < all + count; row++) {
            for (enum flavour flavour = 0; flavour < FLAVOURS; flavour++) {
                add_run(&row->moments[flavour], catalog, run, row->amounts[flavour]);
                row->amounts[flavour] = 0;
            }
        }
    }
    double *variances = table_keep(table, g_new(double, FLAVOURS *count));
    for (size_t i = 0; i < count; i++) {
        shown[i].run_variances = variances + FLAVOURS * i;
        for (enum flavour flavour = 0; flavour < FLAVOURS; flavour++)
            variances[FLAVOURS * i + flavour] = pooled_variance(&all[i].moments[flavour], catalog);
    }
}
