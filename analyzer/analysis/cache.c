#include "analyzer/analysis/cache.h"

#include "analyzer/analysis/printing.h"
#include "analyzer/load/kernel_frames.h"
#include "analyzer/view/kernel.h"
#include "analyzer/view/origins.h"

struct cache {
    struct profile *basis, *profile;
    GPtrArray *run_profiles; /* of each experiment alone, or NULL */
    struct view *view, *own_view;
    struct bills *bills;
    bool needs_instructions;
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
    g_clear_pointer(&cache->bills, bills_free);
    g_clear_pointer(&cache->view, view_free);
    g_clear_pointer(&cache->own_view, view_free);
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
    struct skid_policy policy = analysis->policy;
    policy.spares_lineless_code = !analysis->cache->needs_instructions;
    if (policy.time == CORRECTS_WHERE_MEASURED && analysis->view_mode == VIEW_MACHINE)
        policy.time = CORRECTS_NO_TIME;
    return (struct load_options){.policy = policy,
                                 .mode = analysis->view_mode,
                                 .jobs = analysis->jobs,
                                 .shows_kernel = analysis->shows_kernel ? show_kernel_site : NULL,
                                 .sites = analysis->cache->basis ? &analysis->cache->basis->sites
                                                                 : NULL};
}

void analysis_read_kernel_stacks(const struct analysis *analysis)
{
    if (!analysis->catalog->kernel)
        cache_drop(analysis->cache, CACHED_BASIS);
    if (catalog_read_kernel_stacks(analysis->catalog))
        analysis_warn(analysis, "a run's kernel functions are left out: their file is damaged, or "
                                "collect has not finished it");
}

void analysis_need_instructions(const struct analysis *analysis)
{
    if (!analysis->cache->needs_instructions &&
        analysis_load_options(analysis).policy.time == CORRECTS_WHERE_MEASURED)
        cache_drop(analysis->cache, CACHED_BASIS);
    analysis->cache->needs_instructions = true;
}

struct view_options analysis_view_options(const struct analysis *analysis, bool needs_lines)
{
    return (struct view_options){.mode = analysis->view_mode,
                                 .names = analysis->names,
                                 .needs_lines = needs_lines,
                                 .folds = true,
                                 .matches_builds = analysis->catalog->sides.count > 1,
                                 .own = analysis->own};
}

static const struct profile *basis_of(const struct analysis *analysis)
{
    if (!analysis->cache->basis) {
        struct load_options options = analysis_load_options(analysis);
        options.skips_stacks = true;
        analysis->cache->basis = profile_load(analysis->catalog, &options);
    }
    return analysis->cache->basis;
}

bool analysis_apply_filter(const struct analysis *analysis, enum filter_kind kind, const char *text,
                           struct selection *selection, GError **error)
{
    if (kind == FILTER_PROCESS) /* needs no samples */
        return filter_processes(text, analysis->catalog, selection, error);
    return filter_apply(kind, text, basis_of(analysis), analysis->view_mode, selection, error);
}

static void mark_own_sites(const struct analysis *analysis, struct selection *selection)
{
    struct view *view =
        view_new(&basis_of(analysis)->sites, analysis_view_options(analysis, false));
    selection->needs_own_code = true;
    selection_prepare_marks(selection, view->site_count);
    selection->marks[SITE_OVERHEAD] |= MARK_OWN; /* it is shown, so it needs no stand-in */
    for (guint i = 0; i < view->frames->len; i++) {
        const struct frame *frame = view_frame(view, i);
        if (frame_is_own(frame) && frame->site->number < selection->mark_count)
            selection->marks[frame->site->number] |= MARK_OWN;
    }
    view_free(view);
}

struct selection analysis_selection(const struct analysis *analysis)
{
    struct selection selection = {0};
    for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++)
        if (analysis->filters[kind])
            analysis_apply_filter(analysis, kind, analysis->filters[kind], &selection, NULL);
    return selection;
}

struct selection analysis_selection_to_load(const struct analysis *analysis)
{
    struct selection selection = analysis_selection(analysis);
    if (analysis->shows_only_own)
        mark_own_sites(analysis, &selection);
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
    auto_selection selection = analysis_selection_to_load(analysis);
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
        auto_selection selection = analysis_selection_to_load(analysis);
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

const struct view *analysis_whole_view(const struct analysis *analysis, bool needs_lines)
{
    const struct profile *profile = analysis_profile(analysis);
    struct cache *cache = analysis->cache;
    if (cache->view && needs_lines && !cache->view->has_lines)
        cache_drop(cache, CACHED_VIEW);
    if (cache->view)
        return cache->view;
    cache->view = view_new(&profile->sites, analysis_view_options(analysis, needs_lines));
    g_autofree char *item = unmatched_own_item(cache->view, analysis->own);
    if (item) {
        g_autofree char *warning = g_strdup_printf(
            "no sampled code matches -own '%s'; -objects and -json -lines show the names and paths",
            item);
        analysis_warn(analysis, warning);
    }
    return cache->view;
}

const struct view *analysis_view(const struct analysis *analysis, bool needs_lines)
{
    const struct view *whole = analysis_whole_view(analysis, needs_lines);
    if (analysis->shows_only_own && !analysis->cache->own_view)
        analysis->cache->own_view = view_of_own_code(whole);
    return analysis->shows_only_own ? analysis->cache->own_view : whole;
}

const struct bills *analysis_bills(const struct analysis *analysis)
{
    const struct view *view = analysis_whole_view(analysis, true);
    if (!analysis->cache->bills)
        analysis->cache->bills = bills_measure(analysis_profile(analysis), view);
    return analysis->cache->bills;
}
