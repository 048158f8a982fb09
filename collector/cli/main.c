/* collect: runs a program with the runtime preloaded, or samples one from outside, and leaves an
 * experiment. */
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
#include "collector/outside/attachment.h"
#include "collector/outside/choice.h"
#include "collector/outside/observer.h"
#include "common/heartbeat.h"
#include "common/notes.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum { STATUS_FAILED = 125, STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

static int report(const GError *error)
{
    say("%s", error->message);
    return STATUS_FAILED;
}

/* Returns 0, or an exit status once it has said why. */
static int find_program(const char *name, char path[PATH_MAX])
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
    return 0;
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

/* Sets `outside` where the runtime cannot go. Returns 0, or an exit status once it has said why. */
static int choose_way(const struct machine *machine, const char *path, struct options *asked)
{
    const enum obstacle obstacle = program_obstacle(path);
    if (obstacle == OBSTACLE_PRIVILEGED || obstacle == OBSTACLE_FOREIGN) {
        say("%s cannot be profiled: %s", asked->command[0], obstacle_text(obstacle));
        return STATUS_FAILED;
    }
    const int failure = exact_is_asked(asked) ? exact_start_failure(path) : 0;
    if (failure)
        return report_start_failure(asked->command[0], failure);
    if (!asked->outside && !exact_is_asked(asked))
        asked->outside = outside_reason(machine, path, obstacle);
    return 0;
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

/* Either of `child` and `outsider` may be NULL. */
static void attend(const struct recording *recording, const struct child *child,
                   struct observer *outsider, struct run_summary *summary)
{
    const struct options *asked = recording->asked;
    const struct run *current = recording->run;
    process_release_inherited();
    struct archivist *archivist =
        asked->archive == ARCHIVE_OFF
            ? NULL
            : archivist_start(current, recording->launch, asked->archive == ARCHIVE_ON);
    if (outsider)
        observer_start(outsider, archivist);
    experiment_keep(recording->folder);
    if (child) {
        struct heartbeat *heartbeat = asked->has_lock_waits || asked->has_io_waits
                                          ? heartbeat_start(current->experiment_path, current->name)
                                          : NULL;
        child_wait(child, current->control, summary);
        heartbeat_stop(heartbeat);
    } else {
        if (!asked->is_quiet)
            say("attached to process %d; Ctrl-C ends the recording, and the process runs on",
                asked->pid);
        attachment_wait(asked->pid, current->control, summary);
    }
    if (outsider)
        observer_finish(outsider, summary);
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

/* Each of the next four returns 0 once it has recorded, or an exit status once it has said why. */
static int run_preloaded(const struct recording *recording, struct child *child, const char *path,
                         struct run_summary *summary)
{
    char *const *command = recording->asked->command;
    g_autofree char **environment = run_environment(recording->run);
    struct broker *broker = broker_open(recording->run);
    const int failure = child_start(child, path, command, environment);
    if (!failure) {
        broker_start(broker);
        attend(recording, child, NULL, summary);
    }
    broker_close(broker);
    return failure ? report_start_failure(command[0], failure) : 0;
}

static int run_exactly(const struct recording *recording, struct child *child, const char *tool,
                       const char *path, struct run_summary *summary)
{
    g_auto(GStrv) command = exact_command(recording->asked, recording->run, path);
    struct broker *broker = broker_open(recording->run);
    const int failure = child_start(child, tool, command, environ);
    if (!failure) {
        broker_start(broker);
        attend(recording, child, NULL, summary);
    }
    broker_close(broker);
    return failure ? report_start_failure(recording->asked->command[0], failure) : 0;
}

static int run_observed(const struct recording *recording, const struct plan *made,
                        struct child *child, const char *path, struct run_summary *summary)
{
    char *const *command = recording->asked->command;
    child->has_no_runtime = true;
    int failure = child_fork(child, path, command, environ);
    if (failure)
        return report_start_failure(command[0], failure);
    g_autoptr(GError) error = NULL;
    g_autoptr(observer) outsider =
        observer_open(recording->asked, made, recording->run, child->pid, &error);
    if (!outsider) {
        child_abandon(child);
        return report(error);
    }
    failure = child_release(child);
    if (failure)
        return report_start_failure(command[0], failure);
    attend(recording, child, outsider, summary);
    return 0;
}

static int attach(const struct recording *recording, const struct plan *made,
                  struct run_summary *summary)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(observer) outsider =
        observer_open(recording->asked, made, recording->run, recording->asked->pid, &error);
    if (!outsider)
        return report(error);
    attend(recording, NULL, outsider, summary);
    return 0;
}

/* `runtime_path` gets what does the recording inside the process: the runtime, the tool, or "". */
static bool make_plan(const struct options *asked, const struct machine *machine, const char *path,
                      struct plan *made, char **runtime_path, GError **error)
{
    if (asked->outside) {
        *runtime_path = g_strdup("");
        return outside_plan(asked, machine, made, error);
    }
    if (exact_is_asked(asked)) {
        exact_plan(made);
        return (*runtime_path = exact_find_tool(error));
    }
    return (*runtime_path = installation_runtime(asked, error)) &&
           plan_make(asked, machine, path, made, error);
}

/* `path` is NULL with -P. Returns the exit status. */
static int record_program(const struct options *asked, const struct machine *machine,
                          const char *path, struct run_summary *summary)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *runtime_path = NULL;
    g_auto(plan) made = {0};
    if (!make_plan(asked, machine, path, &made, &runtime_path, &error))
        return report(error);

    struct child child;
    child_prepare(&child);
    g_auto(experiment) folder = {0};
    g_auto(run) current = {0};
    g_autoptr(launch) joined = launch_find();
    const struct recording recording = {asked, joined, &folder, &current};
    if (!prepare(&recording, &made, runtime_path, &error))
        return report(error);

    const int failure = asked->pid       ? attach(&recording, &made, summary)
                        : asked->outside ? run_observed(&recording, &made, &child, path, summary)
                        : exact_is_asked(asked)
                            ? run_exactly(&recording, &child, runtime_path, path, summary)
                            : run_preloaded(&recording, &child, path, summary);
    if (failure)
        summary->exit_status = failure;
    if (failure && joined)
        run_summary_write(summary, folder.path, current.name, NULL);
    if (joined)
        leave_launch(&recording);
    return asked->pid ? failure : summary->exit_status;
}

/* Returns the exit status. */
static int record(const struct options *asked, struct run_summary *summary)
{
    const struct machine machine = machine_describe();
    struct options completed = *asked;
    if (asked->pid) {
        g_autoptr(GError) error = NULL;
        g_auto(GStrv) command = attachment_command(asked->pid, &error);
        g_autofree char *reason = g_strdup_printf("process %d was running already", asked->pid);
        completed.command = command;
        completed.outside = reason;
        return command ? record_program(&completed, &machine, NULL, summary) : report(error);
    }
    char path[PATH_MAX];
    int status = find_program(asked->command[0], path);
    if (!status)
        status = choose_way(&machine, path, &completed);
    return status ? status : record_program(&completed, &machine, path, summary);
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
