/* How a catalog's experiments are dealt to the sides of a comparison. */
#include "analyzer/load/catalog.h"

static const struct experiment *experiment_at(const struct catalog *catalog, guint index)
{
    return catalog->experiments->pdata[index];
}

bool catalog_set_sides(struct catalog *catalog, bool is_compared, GError **error)
{
    const uint32_t sides = !is_compared             ? 1
                           : catalog->sides.runs[0] ? 2
                                                    : catalog->experiments->len;
    const uint32_t most = MIN(MAX_COLUMNS / catalog->sides.width, MAX_SIDES);
    if (sides > most)
        return fail(error, FAILURE_USAGE,
                    "at most %u experiments with these metrics can be compared; name fewer of "
                    "them, or give repeated runs as BEFORE... -vs AFTER...",
                    most);
    catalog->sides.count = sides;
    catalog->width = sides * catalog->sides.width;
    for (uint32_t i = catalog->sides.width; i < catalog->width; i++)
        catalog->columns[i] = catalog->columns[i % catalog->sides.width];
    for (guint i = 0, experiment = 0; i < catalog->processes->len; i++) {
        struct process *process = catalog->processes->pdata[i];
        while (experiment_at(catalog, experiment) != process->experiment)
            experiment++;
        process->side = side_of(&catalog->sides, experiment);
        process->first_column = process->side * catalog->sides.width;
    }
    return true;
}

char *catalog_side_name(const struct catalog *catalog, uint32_t side)
{
    const guint first = sides_have_repeats(&catalog->sides) ? side * catalog->sides.runs[0] : side;
    const uint32_t repeats = side_runs(&catalog->sides, side);
    return repeats > 1 ? g_strdup_printf("the mean of %u runs from %s", repeats,
                                         experiment_at(catalog, first)->path)
                       : g_strdup(experiment_at(catalog, first)->path);
}

static uint32_t columns_of(const struct catalog *catalog, const struct experiment *experiment)
{
    uint32_t columns = 0;
    for (guint i = 0; i < experiment->parts->len; i++)
        columns |= catalog_columns_in(catalog, experiment->parts->pdata[i]);
    return columns;
}

uint32_t catalog_recorded_columns(const struct catalog *catalog, uint32_t side)
{
    uint32_t columns = ~(1U << COLUMN_SAMPLES);
    for (guint i = 0; i < catalog->experiments->len; i++)
        if (side_of(&catalog->sides, i) == side)
            columns &= columns_of(catalog, experiment_at(catalog, i));
    return columns;
}
