#include "analyzer/cli/settings.h"

/* The index of `word` among the choices, in any letter case; or -1. */
static int choose(const char *command, const char *word, const char *const choices[],
                  GError **error)
{
    for (int i = 0; choices[i]; i++)
        if (g_ascii_strcasecmp(word, choices[i]) == 0)
            return i;
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    fail(error, FAILURE_USAGE, "-%s takes one of %s, not '%s'", command, list, word);
    return -1;
}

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
    analysis->order = (struct order){choice->metric ? choice->metric : analysis->order.metric,
                                     choice->flavour, !choice->metric, is_reversed};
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
    const int mode =
        choose("viewmode", argument, (const char *[]){"user", "expert", "machine", NULL}, error);
    if (mode >= 0)
        analysis_set_view_mode(analysis, (enum view_mode)mode);
    return mode >= 0;
}

static const char *const off_and_on[] = {"off", "on", NULL};

bool set_skid(struct analysis *analysis, const char *argument, GError **error)
{
    const int is_on = choose("skid", argument, off_and_on, error);
    if (is_on >= 0)
        analysis_set_policy(analysis,
                            (struct skid_policy){is_on, analysis->policy.trusts_unproven});
    return is_on >= 0;
}

bool set_trust_skid(struct analysis *analysis, const char *argument, GError **error)
{
    const int is_on = choose("trust_skid", argument, off_and_on, error);
    if (is_on >= 0)
        analysis_set_policy(analysis, (struct skid_policy){analysis->policy.corrects_time, is_on});
    return is_on >= 0;
}

bool set_printmode(struct analysis *analysis, const char *argument, GError **error)
{
    static const struct format *const formats[] = {&text_format, &csv_format, &json_format};
    const char *names[G_N_ELEMENTS(formats) + 1] = {NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        names[i] = formats[i]->name;
    const int index = choose("printmode", strcmp(argument, ",") == 0 ? "csv" : argument, names,
                             error); /* as gprofng spells it */
    if (index >= 0 && formats[index] != analysis->printer.format) {
        printer_finish(&analysis->printer);
        analysis->printer.format = formats[index];
    }
    return index >= 0;
}

bool set_json(struct analysis *analysis, const char *argument, GError **error)
{
    (void)argument;
    return set_printmode(analysis, "json", error);
}
