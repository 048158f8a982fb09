#include "analyzer/features/communication/settings.h"

#include "analyzer/features/communication/commands.h"

const char *const comm_grouping_names[GROUPINGS + 1] = {"recorded", "functions", "objects",
                                                        "tasks",    "lines",     "threads"};

bool set_comm_by(struct analysis *analysis, const char *argument, GError **error)
{
    const int grouping = choose("comm_by", argument, comm_grouping_names, error);
    if (grouping >= 0)
        comm_settings_of(analysis)->grouping = (enum comm_grouping)grouping;
    return grouping >= 0;
}

bool set_comm_wrappers(struct analysis *analysis, const char *argument, GError **error)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(GRegex) regex = g_regex_new(argument, G_REGEX_RAW, 0, &problem);
    if (!regex)
        return fail(error, FAILURE_USAGE,
                    "-comm_wrappers takes a regular expression, such as '^xmalloc$': %s",
                    problem->message);
    comm_settings_of(analysis)->wrappers = *argument ? g_intern_string(argument) : NULL;
    return true;
}
