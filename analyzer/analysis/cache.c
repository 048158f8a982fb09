#include "analyzer/analysis/cache.h"

struct cache {
    struct profile *basis, *profile;
    GPtrArray *run_profiles; /* of each experiment alone, or NULL */
    struct view *view;
    GPtrArray *expected; /* gatherers */
    GArray *gathered;    /* along with `profile` */
};

struct gathering {
    const struct gatherer *gatherer;
    void *state; /* NULL once a report has it */
};

static void clear_gathering(void *element)
{
    struct gathering *gathering = element;
    g_clear_pointer(&gathering->state, gathering->gatherer->discard);
}

struct cache *cache_new(void)
{
    struct cache *cache = g_new0(struct cache, 1);
    cache->expected = g_ptr_array_new();
    cache->gathered = g_array_new(false, false, sizeof(struct gathering));
    g_array_set_clear_func(cache->gathered, clear_gathering);
    return cache;
}

void cache_drop(struct cache *cache, enum cached last)
{
    g_clear_pointer(&cache->view, view_free);
    if (last >= CACHED_PROFILE) {
        g_array_set_size(cache->gathered, 0);
        g_clear_pointer(&cache->run_profiles, g_ptr_array_unref);
        g_clear_pointer(&cache->profile, profile_free);
    }
    if (last >= CACHED_BASIS)
        g_clear_pointer(&cache->basis, profile_free);
}

void cache_free(struct cache *cache)
{
    cache_drop(cache, CACHED_BASIS);
    g_ptr_array_unref(cache->expected);
    g_array_unref(cache->gathered);
    g_free(cache);
}

struct load_options analysis_load_options(const struct analysis *analysis)
{
    return (struct load_options){.policy = analysis->policy,
                                 .mode = analysis->view_mode,
                                 .jobs = analysis->jobs,
                                 .sites = analysis->cache->basis ? &analysis->cache->basis->sites
                                                                 : NULL};
}

bool analysis_apply_filter(const struct analysis *analysis, enum filter_kind kind, const char *text,
                           struct selection *selection, GError **error)
{
    if (kind == FILTER_PROCESS) /* needs no samples */
        return filter_processes(text, analysis->catalog, selection, error);
    if (!analysis->cache->basis) {
        struct load_options options = analysis_load_options(analysis);
        options.skips_stacks = true;
        analysis->cache->basis = profile_load(analysis->catalog, &options);
    }
    return filter_apply(kind, text, analysis->cache->basis, analysis->view_mode, selection, error);
}

struct selection analysis_selection(const struct analysis *analysis)
{
    struct selection selection = {0};
    for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++)
        if (analysis->filters[kind])
            analysis_apply_filter(analysis, kind, analysis->filters[kind], &selection, NULL);
    return selection;
}

static void show_to_all(const struct observed_sample *sample, void *context)
{
    const GArray *gathered = context;
    for (guint i = 0; i < gathered->len; i++) {
        const struct gathering *gathering = &g_array_index(gathered, struct gathering, i);
        gathering->gatherer->observe(sample, gathering->state);
    }
}

static const struct profile *load(const struct analysis *analysis)
{
    auto_selection selection = analysis_selection(analysis);
    struct load_options options = analysis_load_options(analysis);
    options.selection = &selection;
    options.observe = analysis->cache->gathered->len ? show_to_all : NULL;
    options.context = analysis->cache->gathered;
    return analysis->cache->profile = profile_load(analysis->catalog, &options);
}

void analysis_expect(const struct analysis *analysis, const struct gatherer *gatherer)
{
    GPtrArray *expected = analysis->cache->expected;
    if (!gatherer)
        g_ptr_array_set_size(expected, 0);
    else if (!g_ptr_array_find(expected, gatherer, NULL))
        g_ptr_array_add(expected, (void *)gatherer);
}

/* NULL if it has not gathered, or its state has been taken. */
static void *take_gathered(GArray *gathered, const struct gatherer *gatherer)
{
    for (guint i = 0; i < gathered->len; i++)
        if (g_array_index(gathered, struct gathering, i).gatherer == gatherer)
            return g_steal_pointer(&g_array_index(gathered, struct gathering, i).state);
    return NULL;
}

void *analysis_gather(const struct analysis *analysis, const struct gatherer *gatherer)
{
    struct cache *cache = analysis->cache;
    void *state = take_gathered(cache->gathered, gatherer);
    if (state)
        return state;
    cache_drop(cache, CACHED_PROFILE);
    analysis_expect(analysis, gatherer);
    for (guint i = 0; i < cache->expected->len; i++) {
        const struct gatherer *next = cache->expected->pdata[i];
        g_array_append_val(cache->gathered, ((struct gathering){next, next->begin(analysis)}));
    }
    analysis_expect(analysis, NULL);
    load(analysis);
    return take_gathered(cache->gathered, gatherer);
}

GHashTable *analysis_threads(const struct analysis *analysis)
{
    return (analysis->cache->basis ? analysis->cache->basis : analysis_profile(analysis))->threads;
}

const struct profile *analysis_profile(const struct analysis *analysis)
{
    return analysis->cache->profile ? analysis->cache->profile : load(analysis);
}

const struct profile *analysis_profile_of(const struct analysis *analysis, guint experiment)
{
    const GPtrArray *experiments = analysis->catalog->experiments;
    struct load_options options = analysis_load_options(analysis);
    options.sites = &analysis_profile(analysis)->sites;
    if (!analysis->cache->run_profiles) {
        auto_selection selection = analysis_selection(analysis);
        options.selection = &selection;
        analysis->cache->run_profiles =
            g_ptr_array_new_with_free_func((GDestroyNotify)profile_free);
        for (guint i = 0; i < experiments->len; i++) {
            options.experiment = experiments->pdata[i];
            g_ptr_array_add(analysis->cache->run_profiles,
                            profile_load(analysis->catalog, &options));
        }
    }
    return analysis->cache->run_profiles->pdata[experiment];
}

const struct view *analysis_view(const struct analysis *analysis, bool needs_lines)
{
    const struct profile *profile = analysis_profile(analysis);
    struct view **view = &analysis->cache->view;
    if (*view && needs_lines && !(*view)->has_lines)
        g_clear_pointer(view, view_free);
    if (!*view)
        *view = view_new(&profile->sites,
                         (struct view_options){analysis->view_mode, analysis->names, needs_lines,
                                               true, analysis->catalog->sides.count > 1});
    return *view;
}
