/* How a catalog's experiments are dealt to the sides of a comparison. */
#include "analyzer/load/catalog.h"

static const struct experiment *experiment_at(const struct catalog *catalog, guint index)
{
    return catalog->experiments->pdata[index];
}

uint32_t catalog_side_of(const struct catalog *catalog, guint experiment)
{
    if (catalog->sides == 1)
        return 0;
    return catalog->runs_before ? experiment >= catalog->runs_before : experiment;
}

bool catalog_set_sides(struct catalog *catalog, bool is_compared, GError **error)
{
    const uint32_t sides = !is_compared ? 1 : catalog->runs_before ? 2 : catalog->experiments->len;
    if (sides > MAX_COLUMNS / MAX(catalog->side_width, 2))
        return fail(error, FAILURE_USAGE,
                    "at most %u experiments with these metrics can be compared; name fewer of "
                    "them, or give repeated runs as BEFORE... -vs AFTER...",
                    MAX_COLUMNS / MAX(catalog->side_width, 2));
    catalog->sides = sides;
    catalog->width = sides * catalog->side_width;
    for (uint32_t i = catalog->side_width; i < catalog->width; i++)
        catalog->columns[i] = catalog->columns[i % catalog->side_width];
    for (guint i = 0, experiment = 0; i < catalog->processes->len; i++) {
        struct process *process = catalog->processes->pdata[i];
        while (experiment_at(catalog, experiment) != process->experiment)
            experiment++;
        process->first_column = catalog_side_of(catalog, experiment) * catalog->side_width;
    }
    return true;
}

void catalog_take_means(const struct catalog *catalog, uint64_t *values)
{
    for (uint32_t i = 0; i < catalog->width && catalog_has_repeats(catalog); i++) {
        const uint32_t repeats = catalog_repeats(catalog, i / catalog->side_width);
        values[i] = (values[i] + repeats / 2) / repeats;
    }
}

char *catalog_side_name(const struct catalog *catalog, uint32_t side)
{
    const guint first = catalog_has_repeats(catalog) ? side * catalog->runs_before : side;
    const uint32_t repeats = catalog_repeats(catalog, side);
    return repeats > 1 ? g_strdup_printf("the mean of %u runs from %s", repeats,
                                         experiment_at(catalog, first)->path)
                       : g_strdup(experiment_at(catalog, first)->path);
}

static uint32_t columns_of(const struct catalog *catalog, const struct experiment *experiment)
{
    uint32_t columns = 0;
    for (guint i = 0; i < experiment->parts->len; i++) {
        const struct manifest *manifest = experiment->parts->pdata[i];
        for (uint32_t j = 0; j < manifest->metric_count; j++)
            columns |= 1U << catalog_column(catalog, manifest->metrics[j].name);
    }
    return columns;
}

uint32_t catalog_recorded_columns(const struct catalog *catalog, uint32_t side)
{
    uint32_t columns = ~(1U << COLUMN_SAMPLES);
    for (guint i = 0; i < catalog->experiments->len; i++)
        if (catalog_side_of(catalog, i) == side)
            columns &= columns_of(catalog, experiment_at(catalog, i));
    return columns;
}
