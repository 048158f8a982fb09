/* analyzer: reads the command line, opens the experiments, and runs the commands in order. */
#include "analyzer/cli/commands.h"

#include <errno.h>
#include <sys/resource.h>

enum { STATUS_UNREADABLE = 1, STATUS_BAD_USAGE = 2 };

struct step {
    const struct command *command;
    const char *argument;
};

struct request {
    GArray *steps;
    GPtrArray *experiments;
    bool is_answered; /* by the help or the version */
};

static bool answer_directly(const char *name)
{
    const bool wants_help = strcmp(name, "help") == 0 || strcmp(name, "h") == 0;
    if (wants_help)
        commands_print_help(stdout);
    else if (strcmp(name, "version") == 0)
        puts("analyzer (" PACKAGE_NAME ") " PACKAGE_VERSION);
    return wants_help || strcmp(name, "version") == 0;
}

static bool parse(char *words[], struct request *request, GError **error)
{
    for (bool takes_commands = true; *words && !request->is_answered; words++) {
        if (!takes_commands || (*words)[0] != '-') {
            g_ptr_array_add(request->experiments, g_strdup(*words));
            continue;
        }
        takes_commands = strcmp(*words, "--") != 0;
        const char *name = *words + ((*words)[1] == '-' ? 2 : 1);
        request->is_answered = answer_directly(name);
        if (!takes_commands || request->is_answered)
            continue;
        const struct command *command = command_find(name, error);
        if (!command)
            return false;
        if (command->argument && !*++words)
            return fail(error, FAILURE_USAGE, "-%s needs an argument: -%s %s", command->name,
                        command->name, command->argument);
        g_array_append_val(request->steps,
                           ((struct step){command, command->argument ? *words : NULL}));
    }
    return true;
}

static bool run_steps(struct analysis *analysis, const GArray *steps, GError **error)
{
    bool has_acted = false;
    const struct command *unused = NULL;
    for (guint i = 0; i < steps->len; i++) {
        const struct step *step = &g_array_index(steps, struct step, i);
        if (!step->command->run(analysis, step->argument, error))
            return false;
        unused = step->command->kind == COMMAND_SETTING ? step->command : NULL;
        has_acted |= !unused;
    }
    if (has_acted && unused)
        say("warning: -%s had no effect; a setting goes before the reports that it is for",
            unused->name);
    return has_acted || report_default(analysis, NULL, error);
}

/* Every sampled library stays open, and a large build has thousands. */
static void allow_many_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static bool run(char *words[], GError **error)
{
    g_autoptr(GArray) steps = g_array_new(false, false, sizeof(struct step));
    g_autoptr(GPtrArray) experiments = g_ptr_array_new_with_free_func(g_free);
    struct request request = {steps, experiments, false};
    if (!parse(words, &request, error))
        return false;
    if (request.is_answered)
        return true;
    if (!experiments->len)
        g_ptr_array_add(experiments, experiment_find_newest());
    if (!experiments->pdata[0])
        return fail(
            error, FAILURE_INPUT,
            "there is no test.N.er here; name an experiment, or record one with 'collect PROGRAM'");
    allow_many_files();
    struct catalog *catalog =
        catalog_open((const char *const *)experiments->pdata, experiments->len, error);
    if (!catalog)
        return false;
    struct analysis *analysis = analysis_new(catalog);
    const bool is_done = run_steps(analysis, steps, error);
    analysis_free(analysis);
    return is_done;
}

int main(int count, char *words[])
{
    g_set_prgname("analyzer");
    g_autoptr(GError) error = NULL;
    if (run(words + (count > 0), &error) && (fflush(stdout) || ferror(stdout)))
        fail(&error, FAILURE_INPUT, "cannot write the report: %s", g_strerror(errno));
    if (!error)
        return 0;
    say("%s", error->message);
    /* GLib's own errors have other domains, and are all about files. */
    return error->domain != G_FILE_ERROR && error->code == FAILURE_USAGE ? STATUS_BAD_USAGE
                                                                         : STATUS_UNREADABLE;
}
