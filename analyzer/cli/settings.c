#include "analyzer/cli/settings.h"

#include "analyzer/analysis/printing.h"
#include "analyzer/load/kernel_frames.h"

static bool read_count(const char *command, const char *word, guint64 *count, GError **error)
{
    return g_ascii_string_to_unsigned(word, 10, 0, INT32_MAX, count, NULL) ||
           fail(error, FAILURE_USAGE, "-%s takes a whole number from 0 to %d, not '%s'", command,
                INT32_MAX, word);
}

bool set_metrics(struct analysis *analysis, const char *argument, GError **error)
{
    GArray *choices = metric_list_parse(analysis->metrics, argument, error);
    if (choices) {
        g_clear_pointer(&analysis->choices, g_array_unref);
        analysis->choices = choices;
    }
    return choices;
}

bool set_sort(struct analysis *analysis, const char *argument, GError **error)
{
    const bool is_reversed = argument[0] == '-';
    g_autoptr(GArray) choices = metric_list_parse(analysis->metrics, argument + is_reversed, error);
    if (!choices)
        return false;
    const struct metric_choice *choice = &g_array_index(choices, struct metric_choice, 0);
    if (!choice->metric && strcmp(choice->field, "name") != 0)
        return fail(error, FAILURE_USAGE, "-sort takes a metric or 'name', not '%s'", argument);
    struct order *order = &analysis->order;
    order->metric = choice->metric ? choice->metric : order->metric;
    analysis->has_sort |= choice->metric != NULL;
    order->flavour = choice->flavour;
    order->is_by_label = !choice->metric;
    order->is_reversed = is_reversed;
    return true;
}

bool set_limit(struct analysis *analysis, const char *argument, GError **error)
{
    guint64 limit;
    if (!read_count("limit", argument, &limit, error))
        return false;
    analysis->has_limit = true;
    analysis->limit = limit;
    return true;
}

bool set_jobs(struct analysis *analysis, const char *argument, GError **error)
{
    guint64 jobs;
    if (!read_count("jobs", argument, &jobs, error))
        return false;
    analysis->jobs = (uint32_t)jobs;
    return true;
}

bool set_viewmode(struct analysis *analysis, const char *argument, GError **error)
{
    enum { OWN = VIEW_MACHINE + 1 };
    const int chosen = choose("viewmode", argument,
                              (const char *[]){"user", "expert", "machine", "own", NULL}, error);
    if (chosen < 0)
        return false;
    const enum view_mode mode = chosen == OWN ? VIEW_USER : (enum view_mode)chosen;
    if (analysis->view_mode != mode)
        cache_drop(analysis->cache, CACHED_BASIS);
    else if (analysis->shows_only_own != (chosen == OWN))
        cache_drop(analysis->cache, CACHED_PROFILE);
    analysis->view_mode = mode;
    analysis->shows_only_own = chosen == OWN;
    return true;
}

bool set_own(struct analysis *analysis, const char *argument, GError **error)
{
    (void)error;
    g_free(analysis->own);
    analysis->own = *argument ? g_strdup(argument) : NULL;
    cache_drop(analysis->cache, analysis->shows_only_own ? CACHED_PROFILE : CACHED_VIEW);
    return true;
}

bool set_name_style(struct analysis *analysis, const char *argument, GError **error)
{
    g_autofree char *word = g_strndup(argument, strcspn(argument, ":")); /* gprofng adds :soname */
    const int style =
        choose("name", word, (const char *[]){"fitted", "short", "long", "mangled", NULL}, error);
    if (style < 0)
        return false;
    cache_drop(analysis->cache, CACHED_VIEW);
    analysis->names = (enum name_style)style;
    return true;
}

bool set_compare(struct analysis *analysis, const char *argument, GError **error)
{
    const int comparison =
        choose("compare", argument, (const char *[]){"off", "on", "delta", "ratio", NULL}, error);
    return comparison >= 0 && analysis_set_comparison(analysis, (enum comparison)comparison, error);
}

static bool read_switch(const char *command, const char *word, bool *is_on, GError **error)
{
    const int index = choose(command, word, (const char *[]){"off", "on", NULL}, error);
    if (index >= 0)
        *is_on = index;
    return index >= 0;
}

bool set_kernel(struct analysis *analysis, const char *argument, GError **error)
{
    if (!read_switch("kernel", argument, &analysis->shows_kernel, error))
        return false;
    cache_drop(analysis->cache, CACHED_BASIS);
    if (!analysis->shows_kernel)
        return true;
    analysis_read_kernel_stacks(analysis);
    if (!catalog_has_kernel_stacks(analysis->catalog))
        analysis_warn(analysis, "-kernel on has nothing to add: collect records the kernel's "
                                "functions as root, in a run with over 40 ms of system time");
    return true;
}

bool set_drift(struct analysis *analysis, const char *argument, GError **error)
{
    return read_switch("drift", argument, &analysis->allows_drift, error);
}

bool set_arguments(struct analysis *analysis, const char *argument, GError **error)
{
    return read_switch("arguments", argument, &analysis->disclosure.allows_arguments, error);
}

bool set_sources(struct analysis *analysis, const char *argument, GError **error)
{
    return read_switch("sources", argument, &analysis->disclosure.allows_sources, error);
}

bool set_skid(struct analysis *analysis, const char *argument, GError **error)
{
    const int chosen = choose("skid", argument, (const char *[]){"off", "on", "auto", NULL}, error);
    if (chosen < 0)
        return false;
    if (analysis->policy.time != (enum time_correction)chosen)
        cache_drop(analysis->cache, CACHED_BASIS);
    analysis->policy.time = (enum time_correction)chosen;
    return true;
}

bool set_trust_skid(struct analysis *analysis, const char *argument, GError **error)
{
    const bool was_on = analysis->policy.trusts_unproven;
    if (!read_switch("trust_skid", argument, &analysis->policy.trusts_unproven, error))
        return false;
    if (analysis->policy.trusts_unproven != was_on)
        cache_drop(analysis->cache, CACHED_BASIS);
    return true;
}

bool set_printmode(struct analysis *analysis, const char *argument, GError **error)
{
    static const struct format *const formats[] = {&text_format, &csv_format, &json_format};
    const char *names[G_N_ELEMENTS(formats) + 1] = {NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        names[i] = formats[i]->name;
    if (g_ascii_strcasecmp(argument, "html") == 0)
        return fail(
            error, FAILURE_USAGE,
            "-printmode html is a gprofng setting that analyzer lacks; use -export html FILE");
    const int index = choose("printmode", strcmp(argument, ",") == 0 ? "csv" : argument, names,
                             error); /* as gprofng spells it */
    if (index >= 0 && formats[index] != analysis->printer->format) {
        printer_finish(analysis->printer);
        analysis->printer->format = formats[index];
    }
    return index >= 0;
}

bool set_json(struct analysis *analysis, const char *argument, GError **error)
{
    (void)argument;
    return set_printmode(analysis, "json", error);
}

#define FILTER(function, kind)                                                     \
    bool function(struct analysis *analysis, const char *argument, GError **error) \
    {                                                                              \
        return analysis_set_filter(analysis, kind, argument, error);               \
    }
FILTER(select_processes, FILTER_PROCESS)
FILTER(select_threads, FILTER_THREAD)
FILTER(select_time, FILTER_TIME)
FILTER(select_phase, FILTER_PHASE)
FILTER(select_focus, FILTER_FOCUS)
FILTER(select_ignored, FILTER_IGNORE)

static bool fold_objects(struct analysis *analysis, const char *list, enum folding folding,
                         GError **error)
{
    const GPtrArray *objects = analysis->catalog->objects;
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    g_auto(GStrv) names = g_strsplit(list, ",", 0);
    for (char **name = names; *name; name++) {
        const guint before = chosen->len;
        bool names_script = false;
        for (guint i = 0; i < objects->len; i++) {
            struct load_object *object = objects->pdata[i];
            const bool is_named = g_ascii_strcasecmp(g_strstrip(*name), "all") == 0 ||
                                  load_object_is_named(object, *name);
            names_script |= is_named && object->is_source;
            if (is_named && !object->is_source)
                g_ptr_array_add(chosen, object);
        }
        if (chosen->len == before && names_script)
            return fail(
                error, FAILURE_USAGE,
                "'%s' is a script, and only machine code can be folded; -viewmode own folds "
                "all but your own code, and -own says which that is",
                *name);
        if (chosen->len == before)
            return fail(error, FAILURE_USAGE,
                        "there is no load object '%s'; -objects lists those that were sampled",
                        *name);
    }
    cache_drop(analysis->cache, CACHED_BASIS);
    for (guint i = 0; i < chosen->len; i++)
        ((struct load_object *)chosen->pdata[i])->folding = folding;
    analysis->catalog->has_foldings |= folding != FOLDING_NONE;
    return true;
}

bool hide_objects(struct analysis *analysis, const char *argument, GError **error)
{
    return fold_objects(analysis, argument, FOLDING_TO_NAME, error);
}

bool show_only_entries(struct analysis *analysis, const char *argument, GError **error)
{
    return fold_objects(analysis, argument, FOLDING_TO_ENTRIES, error);
}

bool show_objects(struct analysis *analysis, const char *argument, GError **error)
{
    return fold_objects(analysis, argument, FOLDING_NONE, error);
}

bool add_path_map(struct analysis *analysis, const char *old, const char *new, GError **error)
{
    if (!*old || !g_file_test(new, G_FILE_TEST_EXISTS))
        return fail(error, FAILURE_USAGE,
                    "-pathmap takes a recorded path and then where that is now, and %s",
                    *old ? "the second does not exist" : "the first is empty");
    cache_drop(analysis->cache, CACHED_BASIS);
    catalog_map_path(analysis->catalog, old, new);
    return true;
}
