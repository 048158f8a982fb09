/* analyzer: reads the command line, opens the experiments, and runs the commands in order. */
#include "analyzer/cli/session.h"
#include "analyzer/cli/settings.h"
#include "analyzer/exports/export.h"
#include "analyzer/reports/gate.h"
#include "common/host/files.h"

#include <errno.h>

enum { STATUS_UNREADABLE = 1, STATUS_BAD_USAGE = 2, STATUS_REGRESSION = 3 };

#define VS_USAGE "-vs goes once, between two groups of experiments: BEFORE.er... -vs AFTER.er..."

struct request {
    GArray *steps;
    GPtrArray *experiments;
    uint32_t runs_before; /* the experiments before -vs, or 0 */
    bool is_answered;     /* by the help or the version */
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
        if (g_ascii_strcasecmp(name, "vs") == 0) {
            if (request->runs_before || !request->experiments->len)
                return fail(error, FAILURE_USAGE, VS_USAGE);
            request->runs_before = request->experiments->len;
            continue;
        }
        struct step step = {command_find(*name ? name : "script", error), {*name ? NULL : "-"}};
        if (!step.command)
            return false;
        for (unsigned i = 0; *name && i < command_argument_count(step.command); i++)
            if (!(step.arguments[i] = *++words))
                return fail(error, FAILURE_USAGE, "-%s needs %s: -%s %s", step.command->name,
                            step.command->run_with_two ? "two arguments" : "an argument",
                            step.command->name, step.command->argument);
        g_array_append_val(request->steps, step);
    }
    return request->is_answered || !request->runs_before ||
           request->runs_before < request->experiments->len || fail(error, FAILURE_USAGE, VS_USAGE);
}

/* The reports and exports from a step on. Anything else may change what they would see. */
static void expect_from(const GArray *steps, guint index, const struct analysis *analysis)
{
    analysis_expect(analysis, NULL);
    for (guint i = index; i < steps->len; i++) {
        const struct step *step = &g_array_index(steps, struct step, i);
        const bool exports = step->command->run_with_two == run_export;
        if (!exports && step->command->kind != COMMAND_REPORT)
            break;
        const struct gatherer *gatherer =
            exports ? export_gatherer(step->arguments[0]) : step->command->gatherer;
        if (gatherer)
            analysis_expect(analysis, gatherer);
    }
}

static bool run_steps(struct session *session, const GArray *steps, GError **error)
{
    for (guint i = 0; i < steps->len; i++) {
        const struct step *step = &g_array_index(steps, struct step, i);
        if (step->command->steer == run_script)
            session_protect_script(session, step->arguments[0]);
        if (command_shows_instructions(step->command)) /* so that the samples are read only once */
            analysis_need_instructions(session->analysis);
    }
    for (guint i = 0; i < steps->len && !session->has_quit; i++) {
        expect_from(steps, i, session->analysis);
        if (!session_run(session, &g_array_index(steps, struct step, i), error))
            return false;
    }
    if (session->has_acted && session->unused && !session->checks_regression)
        say("warning: -%s had no effect; a setting goes before the reports that it is for",
            session->unused->name);
    session->outfile.has_report |= !session->has_acted;
    if (!session->has_acted)
        report_default(session->analysis);
    return true;
}

static GPtrArray *path_map_in(const GArray *steps)
{
    GPtrArray *path_map = g_ptr_array_new();
    for (guint i = 0; i < steps->len; i++) {
        const struct step *step = &g_array_index(steps, struct step, i);
        for (int j = 0; j < 2 && step->command->run_with_two == add_path_map; j++)
            g_ptr_array_add(path_map, (char *)step->arguments[j]);
    }
    return path_map;
}

/* The experiment may have been taken for an output's name. */
static bool explain_no_experiment(const GArray *steps, GError **error)
{
    for (guint i = 0; i < steps->len; i++) {
        const struct step *step = &g_array_index(steps, struct step, i);
        const struct command *command = step->command;
        const bool exports = command->run_with_two == run_export;
        g_autofree char *words =
            g_strconcat("-", command->name, exports ? " " : NULL, step->arguments[0], NULL);
        if ((exports || command->steer == set_outfile || command->steer == set_appendfile) &&
            !protection_check((struct inputs){0}, words, step->arguments[exports], error))
            return false;
    }
    return fail(error, FAILURE_INPUT,
                "there is no test.N.er here, and no perf.data; name an experiment, or record "
                "one with 'collect PROGRAM'");
}

static bool run(char *words[], bool *has_regressed, GError **error)
{
    g_autoptr(GArray) steps = g_array_new(false, false, sizeof(struct step));
    g_autoptr(GPtrArray) experiments = g_ptr_array_new_with_free_func(g_free);
    struct request request = {steps, experiments, 0, false};
    if (!parse(words, &request, error))
        return false;
    if (request.is_answered)
        return true;
    if (!experiments->len)
        g_ptr_array_add(experiments, experiment_find_newest());
    if (!experiments->pdata[0])
        return explain_no_experiment(steps, error);
    allow_many_files(); /* every sampled library stays open, and a large build has thousands */
    g_autoptr(GPtrArray) path_map = path_map_in(steps);
    struct catalog *catalog =
        catalog_open((const char *const *)experiments->pdata, experiments->len, path_map, error);
    if (!catalog)
        return false;
    struct session session = {.analysis = analysis_new(catalog)};
    catalog->sides.runs[0] = request.runs_before;
    catalog->sides.runs[1] = experiments->len - request.runs_before;
    bool is_done =
        (!request.runs_before || analysis_set_comparison(session.analysis, COMPARE_DELTA, error)) &&
        run_steps(&session, steps, error);
    is_done = outfile_end(&session, is_done, error) && is_done;
    if (is_done && session.checks_regression)
        is_done = gate_check(session.analysis, session.allowed_regression, has_regressed, error);
    analysis_free(session.analysis);
    return is_done;
}

int main(int count, char *words[])
{
    g_set_prgname("analyzer");
    g_autoptr(GError) error = NULL;
    bool has_regressed = false;
    if (run(words + (count > 0), &has_regressed, &error) && (fflush(stdout) || ferror(stdout)))
        fail(&error, FAILURE_INPUT, "cannot write the report: %s", g_strerror(errno));
    if (!error)
        return has_regressed ? STATUS_REGRESSION : 0;
    say("%s", error->message);
    /* GLib's own errors have other domains, and are all about files. */
    return error->domain != G_FILE_ERROR && error->code == FAILURE_USAGE ? STATUS_BAD_USAGE
                                                                         : STATUS_UNREADABLE;
}
