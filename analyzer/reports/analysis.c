#include "analyzer/reports/analysis.h"

#include "analyzer/reports/warnings.h"
#include "common/text.h"

enum { MOST_CHOICES_LISTED = 8 };

struct analysis *analysis_new(struct catalog *catalog)
{
    struct analysis *analysis = g_new0(struct analysis, 1);
    analysis->catalog = catalog;
    analysis->metrics = metrics_of(catalog);
    analysis->order.metric = &g_array_index(analysis->metrics, struct metric, 0);
    analysis->printer = (struct printer){.format = &text_format,
                                         .out = stdout,
                                         .metrics = analysis->metrics,
                                         .order = &analysis->order};
    analysis->warnings_shown = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return analysis;
}

static void unload(struct analysis *analysis)
{
    for (int mode = 0; mode < VIEW_MODES; mode++)
        g_clear_pointer(&analysis->views[mode], view_free);
    g_clear_pointer(&analysis->profile, profile_free);
}

void analysis_free(struct analysis *analysis)
{
    printer_finish(&analysis->printer);
    unload(analysis);
    g_hash_table_unref(analysis->warnings_shown);
    g_clear_pointer(&analysis->choices, g_array_unref);
    g_array_unref(analysis->metrics);
    catalog_close(analysis->catalog);
    g_free(analysis);
}

const struct profile *analysis_profile(struct analysis *analysis)
{
    if (!analysis->profile)
        analysis->profile =
            profile_load(analysis->catalog, &(struct load_options){.policy = analysis->policy,
                                                                   .mode = analysis->view_mode,
                                                                   .jobs = analysis->jobs});
    return analysis->profile;
}

const struct view *analysis_view(struct analysis *analysis, bool needs_lines)
{
    struct view **view = &analysis->views[analysis->view_mode];
    if (*view && needs_lines && !(*view)->has_lines)
        g_clear_pointer(view, view_free);
    if (!*view)
        *view = view_new(&analysis_profile(analysis)->sites, analysis->view_mode, needs_lines);
    return *view;
}

void analysis_set_policy(struct analysis *analysis, struct skid_policy policy)
{
    if (policy.corrects_time != analysis->policy.corrects_time ||
        policy.trusts_unproven != analysis->policy.trusts_unproven)
        unload(analysis);
    analysis->policy = policy;
}

void analysis_set_view_mode(struct analysis *analysis, enum view_mode mode)
{
    if (mode != analysis->view_mode && analysis->catalog->has_languages)
        unload(analysis);
    analysis->view_mode = mode;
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
    return order->is_by_label ? g_strconcat(what, " sorted by name", NULL)
                              : g_strconcat(what, " sorted by ", flavour_names[order->flavour], " ",
                                            order->metric->name, NULL);
}

/* Among the output if people read that; otherwise on standard error. */
static void show_new_warnings(struct analysis *analysis, bool is_for_people)
{
    g_autoptr(GPtrArray) warnings = warnings_of(analysis_profile(analysis));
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

void analysis_print_table(struct analysis *analysis, const struct report_table *table)
{
    show_new_warnings(analysis, analysis_prints_text(analysis) && table->layout != LAYOUT_FOLDED);
    analysis->printer.choices = analysis->choices;
    analysis->printer.total = analysis_profile(analysis)->total.value;
    analysis->printer.format->table(&analysis->printer, table);
}

void analysis_print_facts(struct analysis *analysis, const struct report_facts *facts)
{
    if (!json_object_get(facts->values, "warnings"))
        show_new_warnings(analysis, analysis_prints_text(analysis));
    analysis->printer.format->facts(&analysis->printer, facts);
}

static bool is_exactly(const struct function *function, const char *name)
{
    return strcmp(function->name, name) == 0 ||
           (function->symbol && g_strcmp0(function->symbol->name, name) == 0);
}

/* The length of a demangled name without its parameters and what follows them. */
static size_t length_before_parameters(const char *name)
{
    const char *at = strrchr(name, ')');
    for (int depth = 0; at && at > name && !strpbrk(strrchr(name, ')'), ">:"); at--) {
        depth += (*at == ')') - (*at == '(');
        if (!depth)
            return (size_t)(at - name);
    }
    return strlen(name);
}

/* What comes before `name`, if the function's name ends so but for its parameters; else NULL. */
static const char *end_of_scope(const struct function *function, const char *name)
{
    const size_t whole = length_before_parameters(function->name), part = strlen(name);
    const char *start = function->name + whole - MIN(part, whole);
    return part && part <= whole && strncmp(start, name, part) == 0 ? start : NULL;
}

static bool lacks_only_parameters(const struct function *function, const char *name)
{
    return end_of_scope(function, name) == function->name;
}

static bool lacks_its_scope(const struct function *function, const char *name)
{
    const char *end = end_of_scope(function, name);
    return end && end > function->name && (end[-1] == ':' || end[-1] == ' ');
}

static bool contains(const struct function *function, const char *name)
{
    return *name && strstr(function->name, name);
}

static bool has_one_name(const GPtrArray *found, const char *name, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < found->len; i++) {
        const struct function *function = found->pdata[i];
        if (g_hash_table_add(names, function->name) &&
            g_hash_table_size(names) <= MOST_CHOICES_LISTED)
            g_string_append_printf(list, i ? ", '%s'" : "'%s'", function->name);
    }
    return g_hash_table_size(names) == 1 ||
           fail(error, FAILURE_USAGE, "'%s' could mean %u functions; choose one: %s%s", name,
                g_hash_table_size(names), list->str,
                g_hash_table_size(names) > MOST_CHOICES_LISTED ? ", ..." : "");
}

static void suggest(const struct view *view, const char *name, GError **error)
{
    g_autofree const char **names = g_new(const char *, view->functions->len);
    for (guint i = 0; i < view->functions->len; i++)
        names[i] = ((const struct function *)view->functions->pdata[i])->name;
    const char *nearest = text_nearest(name, names, view->functions->len);
    if (nearest)
        fail(error, FAILURE_USAGE, "no function '%s' was sampled; did you mean '%s'?", name,
             nearest);
    else
        fail(error, FAILURE_USAGE, "no function '%s' was sampled; -functions lists those that were",
             name);
}

GPtrArray *analysis_find_functions(const struct view *view, const char *name, GError **error)
{
    static bool (*const tests[])(const struct function *, const char *) = {
        is_exactly, lacks_only_parameters, lacks_its_scope, contains};
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    for (size_t test = 0; test < G_N_ELEMENTS(tests) && !found->len; test++)
        for (guint i = 0; i < view->functions->len; i++)
            if (tests[test](view->functions->pdata[i], name))
                g_ptr_array_add(found, view->functions->pdata[i]);
    if (!found->len)
        suggest(view, name, error);
    return found->len && has_one_name(found, name, error) ? g_steal_pointer(&found) : NULL;
}
