#include "analyzer/analysis/in_step.h"

#define NOTABLE_SHARE_OF_METRIC 0.2
#define NOTABLE_SHARE_OF_CPU 0.02
#define NOTABLE_POLLING_SHARE 0.2

enum { FEWEST_SAMPLES = 30 };

static double sum_over_sides(const struct catalog *catalog, const uint64_t *values, uint32_t column)
{
    return column ? (double)sides_sum(&catalog->sides, values, column) : 0;
}

static char *seen_at_ticks(const struct profile *profile)
{
    const struct catalog *catalog = profile->catalog;
    const uint32_t user = catalog->column_of[MEANS_USER_TIME],
                   system = catalog->column_of[MEANS_SYSTEM_TIME];
    const uint64_t *in_step = profile->quality.in_step.value, *total = profile->total.value;
    const double all_system = sum_over_sides(catalog, total, system),
                 cpu = sum_over_sides(catalog, total, user) + all_system;
    if (sum_over_sides(catalog, in_step, user) > NOTABLE_SHARE_OF_METRIC * cpu)
        return g_strdup(
            "the samples are in step with the program, so its functions' shares may be far off: "
            "the timer fires only at the kernel's tick, and the program wakes in the same rhythm; "
            "allow perf events, which sample at random times");
    if (sum_over_sides(catalog, in_step, system) >
        MAX(NOTABLE_SHARE_OF_METRIC * all_system, NOTABLE_SHARE_OF_CPU * cpu))
        return g_strdup(
            "the samples of system time are in step with the program, so it may be under "
            "<Unsampled> or the wrong calls: they are taken at the kernel's tick, and the program "
            "keeps the same "
            "rhythm; user time is right, and 'collect --outside' as root samples both at random");
    return NULL;
}

/* Whether every clock sample was a fixed time after the one before. */
static bool has_fixed_period(const struct manifest *manifest)
{
    return manifest_is_perfs(manifest) || json_object_get(manifest->details, TIMER_ALONE_DETAIL);
}

/* A loop that never sleeps looks the same at every sample whether or not it is in step. But it can
 * keep step only by watching the clock, and that shows. */
static char *suggested_by_polling(const struct profile *profile)
{
    const struct catalog *catalog = profile->catalog;
    bool is_possible = false;
    for (guint i = 0; i < catalog->processes->len; i++)
        is_possible |=
            has_fixed_period(((const struct process *)catalog->processes->pdata[i])->run->manifest);
    const uint32_t user = catalog->column_of[MEANS_USER_TIME];
    double polling = 0;
    for (uint32_t node = 0; node < profile->tree->count && is_possible; node++) {
        const struct load_object *object =
            site_at(&profile->sites, tree_node(profile->tree, node).site)->object;
        if (object && object->identity->kind == MAPPING_VDSO)
            polling += sum_over_sides(catalog, tree_weights(profile->tree, node), user);
    }
    const double cpu =
        sum_over_sides(catalog, profile->total.value, user) +
        sum_over_sides(catalog, profile->total.value, catalog->column_of[MEANS_SYSTEM_TIME]);
    if (polling <= NOTABLE_POLLING_SHARE * cpu ||
        quality_samples(&profile->quality) < FEWEST_SAMPLES)
        return NULL;
    return g_strdup_printf(
        "the samples may be in step with the program, which would put its functions' shares far "
        "off: they came at a fixed period, and it spent %.0f%% of its time reading the clock; "
        "collect samples at random times where perf events are allowed",
        100 * polling / cpu);
}

char *in_step_warning(const struct profile *profile)
{
    char *seen = seen_at_ticks(profile);
    return seen ? seen : suggested_by_polling(profile);
}
