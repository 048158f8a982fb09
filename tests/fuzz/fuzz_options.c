/* The input is collect's arguments, separated by spaces. They are planned for a machine that has
 * every event, and nothing is opened or run. */
#include "collector/plan/plan.h"
#include "common/store/staging.h"
#include "tests/pmu/families.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int accept_source(const struct source_settings *source)
{
    (void)source;
    return 0;
}

static struct exercise skip_exercise(const struct source_settings *source, const cpu_set_t *cpus,
                                     bool is_sure)
{
    (void)source, (void)cpus, (void)is_sure;
    return (struct exercise){0};
}

static bool fit_few(const struct source_settings *const sources[], uint32_t count,
                    const cpu_set_t *cpus)
{
    (void)sources, (void)cpus;
    return count < 4;
}

static char *root;

static void remove_root(void)
{
    remove_tree(root);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct machine machine;
    if (!root) {
        const struct family family = family_named("alderlake");
        family_write_files(&family, root = g_dir_make_tmp("fuzz_options.XXXXXX", NULL));
        atexit(remove_root);
        machine = machine_describe(root);
        machine.try_source = accept_source;
        machine.exercise = skip_exercise;
        machine.fit = fit_few;
    }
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
