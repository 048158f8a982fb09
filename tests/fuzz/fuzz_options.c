/* The input is collect's arguments, separated by spaces. They are planned for a machine that has
 * every event, and nothing is opened or run. */
#include "collector/cli/plan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int accept_event(const struct perf_event_attr *attr)
{
    (void)attr;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct machine machine = {accept_event, true, true, true, 2, {4, 10}};
    g_autofree char *line =
        g_strdup_printf("collect %.*s", (int)size, size ? (const char *)data : "");
    g_auto(GStrv) arguments = g_strsplit(line, " ", -1);
    g_autoptr(GError) error = NULL;
    g_auto(options) asked = {0};
    g_auto(plan) made = {0};
    if (options_parse((int)g_strv_length(arguments), arguments, &asked, &error) &&
        asked.action == ACTION_RECORD)
        plan_make(&asked, &machine, "/nonexistent", &made, &error);
    return 0;
}
