/* collect: runs a program with the runtime preloaded, and leaves an experiment. */
#include "collector/cli/archivist.h"
#include "collector/cli/broker.h"
#include "collector/cli/child.h"
#include "collector/cli/description.h"
#include "collector/cli/exact.h"
#include "collector/cli/experiment.h"
#include "collector/cli/installation.h"
#include "collector/cli/joining.h"
#include "collector/cli/listing.h"
#include "collector/cli/outcome.h"
#include "collector/cli/process.h"
#include "collector/launch/program.h"
#include "common/notes.h"

#include <errno.h>
#include <stdio.h>

enum { STATUS_FAILED = 125, STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

static int report(const GError *error)
{
    say("%s", error->message);
    return STATUS_FAILED;
}

/* Returns 0, or an exit status once it has said why. */
static int find_program(const char *name, bool is_exact, char path[PATH_MAX])
{
    const int error = program_find(name, g_getenv("PATH"), path, PATH_MAX);
    if (error == ENOENT) {
        if (strchr(name, '/'))
            say("cannot run %s: %s", name, g_strerror(error));
        else if (g_file_test(name, G_FILE_TEST_IS_REGULAR))
            say("cannot run %s: it is not found in PATH; for the file here, give ./%s", name, name);
        else
            say("cannot run %s: it is not found in PATH", name);
        return STATUS_NOT_FOUND;
    }
    if (error) {
        say("cannot run %s: %s", name,
            g_file_test(name, G_FILE_TEST_IS_DIR) ? "it is a directory"
                                                  : "it is not executable; check its permissions");
        return STATUS_CANNOT_RUN;
    }
    const enum obstacle obstacle = program_obstacle(path);
    if (is_exact && (obstacle == OBSTACLE_STATIC || obstacle == OBSTACLE_OTHER_LIBC))
        return 0;
    if (obstacle)
        say("%s cannot be profiled: %s", name, obstacle_text(obstacle));
    return obstacle ? STATUS_FAILED : 0;
}

static int report_start_failure(const char *name, int error)
{
    if (error < 0)
        say("cannot start a process: %s; check 'ulimit -u' and 'ulimit -n'", g_strerror(-error));
    else
        say("cannot run %s: %s", name,
            error == ENOENT ? "its interpreter or loader does not exist" : g_strerror(error));
    return error < 0 ? STATUS_FAILED : STATUS_CANNOT_RUN;
}

/* One run, and what it is recorded into. */
struct recording {
    const struct options *asked;
    struct launch *launch; /* NULL unless we are a rank */
    struct experiment *folder;
    struct run *run;
};

static bool prepare(const struct recording *recording, const struct plan *made,
                    const char *runtime_path, GError **error)
{
    const struct options *asked = recording->asked;
    const struct launch *joined = recording->launch;
    struct experiment *folder = recording->folder;
    if (!(joined ? experiment_join(recording->launch, asked, made, folder, error)
                 : experiment_create(asked->experiment, asked->may_replace, folder, error)) ||
        !run_create(asked, made, folder->path, runtime_path, recording->run, error))
        return false;
    g_autofree char **warnings = g_new0(char *, made->warnings->len + 1);
    for (guint i = 0; i < made->warnings->len; i++)
        warnings[i] = made->warnings->pdata[i];
    if (!(joined
              ? run_rank_write(&(struct run_rank){joined->rank.number, joined->rank.count,
                                                  joined->id, (char *)g_get_host_name(), warnings},
                               folder->path, recording->run->name, error)
              : description_write(asked, made, folder->path, error)))
        return false;
    for (char **warning = warnings; *warning; warning++)
        launch_warn(joined, "%s", *warning);
    return true;
}

/* The last rank to end speaks for all, and reads the debug information once. */
static void leave_launch(const struct recording *recording)
{
    const struct experiment *folder = recording->folder;
    if (!launch_leave(recording->launch, folder->path))
        return;
    experiment_forget_replaced(recording->launch, folder);
    if (recording->asked->archive != ARCHIVE_OFF)
        archivist_run_analyzer(folder->path);
    outcome_close_launch(folder, recording->launch, recording->asked->is_quiet);
}

static void attend(const struct recording *recording, const struct child *child,
                   struct run_summary *summary)
{
    const struct options *asked = recording->asked;
    const struct run *current = recording->run;
    process_release_inherited();
    struct archivist *archivist =
        asked->archive == ARCHIVE_OFF
            ? NULL
            : archivist_start(current, recording->launch, asked->archive == ARCHIVE_ON);
    experiment_keep(recording->folder);
    child_wait(child, current->control, summary);
    if (g_str_has_prefix(current->control->runtime_path, TRANSIENT_RUNTIME_PREFIX))
        current->control->runtime_path[0] =
            '\0'; /* a daemon must not preload our successor's file */
    if (exact_is_asked(asked))
        exact_review(asked, current, recording->launch);
    outcome_review(current, recording->launch, summary);
    archivist_finish(archivist);
    if (!asked->is_quiet && !recording->launch && exact_is_asked(asked))
        outcome_announce_contents(recording->folder->name,
                                  asked->trace ? "exact counts and a trace (see -trace)"
                                               : "exact counts and communication (see -comm)");
    else if (!asked->is_quiet && !recording->launch)
        outcome_announce(recording->folder->name, summary->samples, "");
}

/* Returns the exit status. */
static int record(const struct options *asked, struct run_summary *summary)
{
    char path[PATH_MAX];
    const bool is_exact = exact_is_asked(asked);
    const int status = find_program(asked->command[0], is_exact, path);
    if (status)
        return status;
    if (is_exact && exact_start_failure(path))
        return report_start_failure(asked->command[0], exact_start_failure(path));
    const struct machine machine = machine_describe();
    g_autoptr(GError) error = NULL;
    g_autofree char *runtime_path =
        is_exact ? exact_find_tool(&error) : installation_runtime(&error);
    g_auto(plan) made = {0};
    if (is_exact)
        exact_plan(&made);
    if (!runtime_path || (!is_exact && !plan_make(asked, &machine, path, &made, &error)))
        return report(error);

    struct child child;
    child_prepare(&child);
    g_auto(experiment) folder = {0};
    g_auto(run) current = {0};
    g_autoptr(launch) joined = launch_find();
    const struct recording recording = {asked, joined, &folder, &current};
    if (!prepare(&recording, &made, runtime_path, &error))
        return report(error);

    g_autofree char **environment = run_environment(&current);
    g_auto(GStrv) tool_command = is_exact ? exact_command(asked, &current, path) : NULL;
    struct broker *broker = broker_open(&current);
    const int failure = is_exact ? child_start(&child, runtime_path, tool_command, environ)
                                 : child_start(&child, path, asked->command, environment);
    if (!failure) {
        broker_start(broker);
        attend(&recording, &child, summary);
    }
    broker_close(broker);
    if (failure)
        summary->exit_status = report_start_failure(asked->command[0], failure);
    if (failure && joined)
        run_summary_write(summary, folder.path, current.name, NULL);
    if (joined)
        leave_launch(&recording);
    return summary->exit_status;
}

static int inform(enum action action)
{
    if (action == ACTION_LIST_EVENTS) {
        const struct machine machine = machine_describe();
        listing_print(&machine);
    } else {
        fputs(action == ACTION_HELP ? options_help
                                    : "collect (" PACKAGE_NAME ") " PACKAGE_VERSION "\n",
              stdout);
    }
    if (fflush(stdout) == 0)
        return 0;
    say("cannot write to standard output: %s", g_strerror(errno));
    return STATUS_FAILED;
}

int main(int count, char **arguments)
{
    g_set_prgname("collect");
    process_reserve_standard_streams();
    g_auto(options) asked = {0};
    g_autoptr(GError) error = NULL;
    if (!options_parse(count, arguments, &asked, &error))
        return report(error);
    if (asked.action != ACTION_RECORD)
        return inform(asked.action);
    if (exact_is_asked(&asked) && !exact_check(&asked, &error))
        return report(error);
    struct run_summary summary = {0};
    const int status = record(&asked, &summary);
    if (summary.fatal_signal)
        child_imitate_death(summary.fatal_signal);
    return status;
}
