#include "analyzer/analysis/analysis.h"

#include "analyzer/analysis/cache.h"

struct analysis *analysis_new(struct catalog *catalog)
{
    GArray *metrics = metrics_of(catalog);
    struct analysis analysis = {
        .catalog = catalog,
        .metrics = metrics,
        .scripts = g_array_new(false, false, sizeof(struct stat)),
        .cache = cache_new(),
        .printer = printer_new(catalog, metrics),
        .policy.time = CORRECTS_WHERE_MEASURED,
        .order = {.metric = &g_array_index(metrics, struct metric, 0), .sides = &catalog->sides},
        .disclosure.allows_sources = true};
    FOR_FEATURES_WITH(settings_size, feature) {
        analysis.feature_settings[feature_index(feature)] = g_malloc0(feature->settings_size);
    }
    return g_memdup2(&analysis, sizeof analysis);
}

void analysis_free(struct analysis *analysis)
{
    printer_free(analysis->printer);
    cache_free(analysis->cache);
    for (int kind = 0; kind < FILTER_KINDS; kind++)
        g_free(analysis->filters[kind]);
    for (size_t i = 0; i < MAX_FEATURES; i++)
        g_free(analysis->feature_settings[i]);
    g_clear_pointer(&analysis->choices, g_array_unref);
    g_free(analysis->own);
    g_array_unref(analysis->scripts);
    g_array_unref(analysis->metrics);
    catalog_close(analysis->catalog);
    g_free(analysis);
}

bool analysis_set_filter(struct analysis *analysis, enum filter_kind kind, const char *text,
                         GError **error)
{
    auto_selection trial = {0};
    const bool is_lifted = filter_is_lifted(kind, text);
    if (!is_lifted && !analysis_apply_filter(analysis, kind, text, &trial, error))
        return false;
    g_free(analysis->filters[kind]);
    analysis->filters[kind] = is_lifted ? NULL : g_strdup(text);
    cache_drop(analysis->cache, CACHED_PROFILE);
    return true;
}

bool analysis_set_comparison(struct analysis *analysis, enum comparison comparison, GError **error)
{
    struct catalog *catalog = analysis->catalog;
    const uint32_t former = catalog->sides.count;
    if (comparison && catalog->experiments->len < 2)
        return fail(
            error, FAILURE_USAGE,
            "a comparison needs two experiments or more: analyzer -compare on BEFORE.er AFTER.er");
    if (!catalog_set_sides(catalog, comparison != COMPARE_OFF, error))
        return false;
    if (catalog->sides.count != former)
        cache_drop(analysis->cache, CACHED_BASIS);
    analysis->order.comparison = comparison;
    return true;
}
