#include "analyzer/analysis/analysis.h"

#include "analyzer/analysis/comparing.h"
#include "analyzer/analysis/warnings.h"
#include "common/host/text.h"

#include <inttypes.h>

struct gathering {
    const struct gatherer *gatherer; /* NULL if its caller has the state */
    sample_observer *observe;
    void *state;
};

static void clear_gathering(void *element)
{
    const struct gathering *gathering = element;
    if (gathering->gatherer)
        gathering->gatherer->discard(gathering->state);
}

struct analysis *analysis_new(struct catalog *catalog)
{
    struct analysis *analysis = g_new0(struct analysis, 1);
    analysis->catalog = catalog;
    analysis->metrics = metrics_of(catalog);
    analysis->order = (struct order){.metric = &g_array_index(analysis->metrics, struct metric, 0),
                                     .runs = {1, 1},
                                     .sides = 1,
                                     .side_width = catalog->side_width};
    analysis->printer = (struct printer){.format = &text_format,
                                         .out = stdout,
                                         .metrics = analysis->metrics,
                                         .order = &analysis->order,
                                         .catalog = catalog};
    analysis->expected = g_ptr_array_new();
    analysis->gathered = g_array_new(false, false, sizeof(struct gathering));
    g_array_set_clear_func(analysis->gathered, clear_gathering);
    analysis->disclosure.allows_sources = true;
    analysis->scripts = g_array_new(false, false, sizeof(struct stat));
    analysis->warnings_shown = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_FEATURES_WITH(settings_size, feature) {
        analysis->feature_settings[feature_index(feature)] = g_malloc0(feature->settings_size);
    }
    return analysis;
}

void analysis_drop_views(struct analysis *analysis)
{
    for (int mode = 0; mode < VIEW_MODES; mode++)
        g_clear_pointer(&analysis->views[mode], view_free);
}

static void drop_profile(struct analysis *analysis)
{
    g_array_set_size(analysis->gathered, 0);
    analysis_drop_views(analysis);
    g_clear_pointer(&analysis->run_profiles, g_ptr_array_unref);
    g_clear_pointer(&analysis->profile, profile_free);
}

void analysis_unload(struct analysis *analysis)
{
    drop_profile(analysis);
    g_clear_pointer(&analysis->basis, profile_free);
}

void analysis_free(struct analysis *analysis)
{
    printer_finish(&analysis->printer);
    analysis_unload(analysis);
    for (int kind = 0; kind < FILTER_KINDS; kind++)
        g_free(analysis->filters[kind]);
    for (size_t i = 0; i < MAX_FEATURES; i++)
        g_free(analysis->feature_settings[i]);
    g_hash_table_unref(analysis->warnings_shown);
    g_clear_pointer(&analysis->choices, g_array_unref);
    g_ptr_array_unref(analysis->expected);
    g_array_unref(analysis->gathered);
    g_array_unref(analysis->scripts);
    g_array_unref(analysis->metrics);
    catalog_close(analysis->catalog);
    g_free(analysis);
}

static struct load_options load_options_of(const struct analysis *analysis)
{
    return (struct load_options){.policy = analysis->policy,
                                 .mode = analysis->view_mode,
                                 .jobs = analysis->jobs,
                                 .sites = analysis->basis ? &analysis->basis->sites : NULL};
}

static bool apply_filter(struct analysis *analysis, enum filter_kind kind, const char *text,
                         struct selection *selection, GError **error)
{
    if (kind == FILTER_PROCESS) /* needs no samples */
        return filter_processes(text, analysis->catalog, selection, error);
    if (!analysis->basis) {
        struct load_options options = load_options_of(analysis);
        options.skips_stacks = true;
        analysis->basis = profile_load(analysis->catalog, &options);
    }
    struct view *view =
        kind >= FILTER_FOCUS
            ? view_new(&analysis->basis->sites, (struct view_options){.mode = analysis->view_mode})
            : NULL;
    const bool is_valid =
        filter_apply(kind, text, (struct filter_basis){analysis->basis, view}, selection, error);
    view_free(view);
    return is_valid;
}

bool analysis_set_filter(struct analysis *analysis, enum filter_kind kind, const char *text,
                         GError **error)
{
    __attribute__((cleanup(selection_clear))) struct selection trial = {0};
    const bool is_lifted = filter_is_lifted(kind, text);
    if (!is_lifted && !apply_filter(analysis, kind, text, &trial, error))
        return false;
    g_free(analysis->filters[kind]);
    analysis->filters[kind] = is_lifted ? NULL : g_strdup(text);
    drop_profile(analysis);
    return true;
}

void analysis_select(struct analysis *analysis, struct selection *selection)
{
    for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++)
        if (analysis->filters[kind])
            apply_filter(analysis, kind, analysis->filters[kind], selection, NULL);
}

static void show_to_all(const struct observed_sample *sample, void *context)
{
    const GArray *gathered = context;
    for (guint i = 0; i < gathered->len; i++) {
        const struct gathering *gathering = &g_array_index(gathered, struct gathering, i);
        gathering->observe(sample, gathering->state);
    }
}

static const struct profile *load(struct analysis *analysis)
{
    __attribute__((cleanup(selection_clear))) struct selection selection = {0};
    analysis_select(analysis, &selection);
    struct load_options options = load_options_of(analysis);
    options.selection = &selection;
    options.observe = analysis->gathered->len ? show_to_all : NULL;
    options.context = analysis->gathered;
    return analysis->profile = profile_load(analysis->catalog, &options);
}

const struct profile *analysis_observe(struct analysis *analysis, sample_observer *observe,
                                       void *context)
{
    drop_profile(analysis);
    g_array_append_val(analysis->gathered, ((struct gathering){NULL, observe, context}));
    for (guint i = 0; i < analysis->expected->len; i++) {
        const struct gatherer *next = analysis->expected->pdata[i];
        const struct gathering gathering = {next, next->observe, next->begin(analysis)};
        g_array_append_val(analysis->gathered, gathering);
    }
    return load(analysis);
}

void *analysis_gather(struct analysis *analysis, const struct gatherer *gatherer)
{
    for (guint i = 0; i < analysis->gathered->len; i++) {
        struct gathering *gathering = &g_array_index(analysis->gathered, struct gathering, i);
        if (gathering->gatherer == gatherer) {
            gathering->gatherer = NULL;
            return gathering->state;
        }
    }
    void *state = gatherer->begin(analysis);
    analysis_observe(analysis, gatherer->observe, state);
    return state;
}

const struct profile *analysis_profile(struct analysis *analysis)
{
    return analysis->profile ? analysis->profile : load(analysis);
}

const struct profile *analysis_profile_of(struct analysis *analysis, guint experiment)
{
    const GPtrArray *experiments = analysis->catalog->experiments;
    struct load_options options = load_options_of(analysis);
    options.sites = &analysis_profile(analysis)->sites;
    if (!analysis->run_profiles) {
        __attribute__((cleanup(selection_clear))) struct selection selection = {0};
        analysis_select(analysis, &selection);
        options.selection = &selection;
        analysis->run_profiles = g_ptr_array_new_with_free_func((GDestroyNotify)profile_free);
        for (guint i = 0; i < experiments->len; i++) {
            options.experiment = experiments->pdata[i];
            g_ptr_array_add(analysis->run_profiles, profile_load(analysis->catalog, &options));
        }
    }
    return analysis->run_profiles->pdata[experiment];
}

const struct view *analysis_view(struct analysis *analysis, bool needs_lines)
{
    const struct profile *profile = analysis_profile(analysis);
    struct view **view = &analysis->views[analysis->view_mode];
    if (*view && needs_lines && !(*view)->has_lines)
        g_clear_pointer(view, view_free);
    if (!*view)
        *view = view_new(&profile->sites,
                         (struct view_options){analysis->view_mode, analysis->names, needs_lines,
                                               true, analysis->catalog->sides > 1});
    return *view;
}

bool analysis_set_comparison(struct analysis *analysis, enum comparison comparison, GError **error)
{
    struct catalog *catalog = analysis->catalog;
    if (comparison && catalog->experiments->len < 2)
        return fail(
            error, FAILURE_USAGE,
            "a comparison needs two experiments or more: analyzer -compare on BEFORE.er AFTER.er");
    if (!catalog_set_sides(catalog, comparison != COMPARE_OFF, error))
        return false;
    if (catalog->sides != analysis->order.sides)
        analysis_unload(analysis);
    analysis->order.comparison = comparison;
    analysis->order.sides = catalog->sides;
    for (uint32_t side = 0; side < 2; side++)
        analysis->order.runs[side] = catalog_repeats(catalog, side);
    return true;
}

bool analysis_prints_text(const struct analysis *analysis)
{
    return analysis->printer.format == &text_format;
}

size_t analysis_limit(const struct analysis *analysis, size_t for_text)
{
    return analysis->has_limit ? analysis->limit : analysis_prints_text(analysis) ? for_text : 0;
}

char *analysis_title(const struct analysis *analysis, const char *what)
{
    const struct order *order = &analysis->order;
    return order->is_by_label
               ? g_strconcat(what, " sorted by name", NULL)
               : g_strconcat(what, " sorted by ",
                             order->comparison >= COMPARE_DELTA ? "the change in " : "",
                             flavour_names[order->flavour], " ", order->metric->name, NULL);
}

GPtrArray *analysis_warnings(struct analysis *analysis)
{
    const struct profile *profile = analysis_profile(analysis);
    GPtrArray *warnings = warnings_of(profile);
    g_autoptr(GString) filters = g_string_new(NULL);
    for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++) {
        g_autofree char *word =
            analysis->filters[kind] ? text_shell_word(analysis->filters[kind]) : NULL;
        if (word)
            g_string_append_printf(filters, " -%s %s", filter_names[kind], word);
    }
    const uint64_t taken = quality_samples(&profile->quality);
    if (filters->len && profile->catalog->is_exact)
        g_ptr_array_add(warnings, g_strdup_printf("filtered by%s: totals are those of that part",
                                                  filters->str));
    else if (filters->len)
        g_ptr_array_add(warnings, g_strdup_printf("filtered by%s: totals are those of %" PRIu64
                                                  " of the %" PRIu64 " samples",
                                                  filters->str, taken,
                                                  taken + profile->quality.unselected_samples));
    return warnings;
}

void analysis_warn(struct analysis *analysis, const char *warning)
{
    if (g_hash_table_add(analysis->warnings_shown, g_strdup(warning)))
        say("warning: %s", warning);
}

void analysis_warn_of_all(struct analysis *analysis, const GPtrArray *warnings)
{
    for (guint i = 0; i < warnings->len; i++)
        analysis_warn(analysis, warnings->pdata[i]);
}

/* Among the output if people read that; otherwise on standard error. */
static void show_new_warnings(struct analysis *analysis, bool is_for_people)
{
    g_autoptr(GPtrArray) warnings = analysis_warnings(analysis);
    g_autoptr(report_facts) facts = facts_new("warnings");
    for (guint i = 0; i < warnings->len; i++) {
        if (!g_hash_table_add(analysis->warnings_shown, g_strdup(warnings->pdata[i])))
            continue;
        if (is_for_people)
            facts_say(facts, "Warning", "%s", (const char *)warnings->pdata[i]);
        else
            say("warning: %s", (const char *)warnings->pdata[i]);
    }
    if (facts->lines->len)
        text_format.facts(&analysis->printer, facts);
}

/* JSON names the metrics, once in each document. */
static void tell_of_estimates(struct analysis *analysis, bool is_for_people)
{
    struct printer *printer = &analysis->printer;
    const char *notice = metrics_estimate_notice(analysis->metrics);
    const bool is_json = printer->format == &json_format;
    if (!notice ||
        (is_json ? printer_has_printed(printer, "estimated") : analysis->has_told_of_estimates))
        return;
    analysis->has_told_of_estimates |= !is_json;
    g_autoptr(report_facts) facts = facts_new("estimated");
    facts_say(facts, "Note", "%s", notice);
    for (guint i = 0; i < analysis->metrics->len; i++)
        if (g_array_index(analysis->metrics, struct metric, i).estimate)
            facts_set(facts, g_array_index(analysis->metrics, struct metric, i).name, json_true());
    if (is_for_people || is_json)
        printer->format->facts(printer, facts);
    else
        say("note: %s", notice);
}

void analysis_print_table(struct analysis *analysis, struct report_table *table)
{
    comparison_mark(analysis, table); /* among all its rows, so that a limit changes no verdict */
    table_apply_limit(table);
    const bool is_for_people = analysis_prints_text(analysis) && table->layout != LAYOUT_FOLDED;
    show_new_warnings(analysis, is_for_people);
    if (table->layout != LAYOUT_FOLDED || analysis->order.metric->estimate)
        tell_of_estimates(analysis, is_for_people);
    analysis->printer.choices = analysis->choices;
    analysis->printer.total = comparison_take_means(analysis, table);
    analysis->printer.format->table(&analysis->printer, table);
}

void analysis_print_facts(struct analysis *analysis, const struct report_facts *facts)
{
    if (!json_object_get(facts->values, "warnings"))
        show_new_warnings(analysis, analysis_prints_text(analysis));
    analysis->printer.format->facts(&analysis->printer, facts);
}
