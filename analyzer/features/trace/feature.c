#include "analyzer/features/trace/tracergrind.h"
#include "analyzer/features/trace/walk.h"

static void disclose(const struct analysis *analysis, const char *format, const char *file)
{
    if (strcmp(format, "sqlite") == 0 && catalog_images_with(analysis->catalog, BLOCK_TRACE))
        say("%s holds the values that the traced code read and wrote, which may include its "
            "arguments; -trace_select narrows them",
            file);
}

const struct feature trace_feature = {
    .settings_size = sizeof(struct trace_settings),
    .disclose = disclose,
    .check_tables = tracergrind_check,
    .add_tables = tracergrind_put_tables,
};
