#include "collector/cli/recording.h"

#include "collector/cli/broker.h"
#include "collector/outside/attachment.h"
#include "collector/outside/choice.h"
#include "collector/outside/observer.h"
#include "collector/outside/target.h"
#include "collector/plan/installation.h"
#include "collector/record/archivist.h"
#include "collector/record/child.h"
#include "collector/record/description.h"
#include "collector/record/exact.h"
#include "collector/record/exit_status.h"
#include "collector/record/experiment.h"
#include "collector/record/joining.h"
#include "collector/record/limit_watch.h"
#include "collector/record/outcome.h"
#include "collector/record/process.h"
#include "common/store/heartbeat.h"
#include "common/store/notes.h"

#include <unistd.h>

/* One run, and what it is recorded into. */
struct recording {
    const struct options *asked;
    struct launch *launch; /* NULL unless we are a rank */
    struct experiment_folder *folder;
    struct live_run *run;
};

static bool prepare(const struct recording *recording, const struct plan *made,
                    const char *runtime_path, GError **error)
{
    const struct options *asked = recording->asked;
    const struct launch *joined = recording->launch;
    struct experiment_folder *folder = recording->folder;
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
    const struct experiment_folder *folder = recording->folder;
    if (!launch_leave(recording->launch, folder->path))
        return;
    experiment_forget_replaced(recording->launch, folder);
    if (recording->asked->archive != ARCHIVE_OFF)
        archivist_run_analyzer(folder->path);
    outcome_close_launch(folder, recording->launch, recording->asked->is_quiet);
}

static void await_child(const struct recording *recording, const struct child *child,
                        struct run_summary *summary)
{
    const struct options *asked = recording->asked;
    const struct live_run *current = recording->run;
    struct heartbeat *heartbeat = asked->has_lock_waits || asked->has_io_waits
                                      ? heartbeat_start(current->experiment_path, current->name)
                                      : NULL;
    struct limit_watch *watch =
        asked->trace || current->control->trap_cost
            ? limit_watch_start(current, recording->launch, asked->trace_limit)
            : NULL;
    child_wait(child, current->control, summary);
    limit_watch_stop(watch);
    heartbeat_stop(heartbeat);
}

/* Any of `child`, `outsider` and `broker` may be NULL. Closes the broker. */
static void attend(const struct recording *recording, const struct child *child,
                   struct observer *outsider, struct broker *broker, struct run_summary *summary)
{
    const struct options *asked = recording->asked;
    const struct live_run *current = recording->run;
    process_release_inherited();
    struct archivist *archivist =
        asked->archive == ARCHIVE_OFF
            ? NULL
            : archivist_start(current, recording->launch, asked->archive == ARCHIVE_ON);
    if (outsider)
        observer_start(outsider, archivist);
    broker_start(broker, archivist);
    experiment_keep(recording->folder);
    if (child) {
        await_child(recording, child, summary);
    } else {
        if (!asked->is_quiet)
            say("attached to process %d; Ctrl-C ends the recording, and the process runs on",
                asked->pid);
        attachment_wait(asked->pid, current->control, summary);
    }
    if (outsider)
        observer_finish(outsider, summary);
    archivist_stop(archivist);
    const bool has_survivors = broker_close(broker);
    g_autofree char *place = run_find_experiment(current);
    if (!place) {
        archivist_finish(archivist);
        launch_warn(recording->launch, "NOTHING WAS KEPT: %s was removed while the program ran",
                    recording->folder->name);
        return;
    }
    experiment_follow(recording->folder, place);
    if (exact_is_asked(asked))
        exact_review(asked, current, recording->launch);
    const bool has_streams =
        outcome_review(asked, current, recording->launch, has_survivors, summary);
    archivist_finish(archivist);
    if (asked->is_quiet || recording->launch)
        return;
    if (has_survivors)
        say("the program has left processes running, which go on recording; when they have ended, "
            "'analyzer -archive' saves their files");
    if (exact_is_asked(asked) && has_streams)
        outcome_announce_contents(recording->folder->name,
                                  asked->trace ? "exact counts and a trace (see -trace)"
                                               : "exact counts and communication (see -comm)");
    else
        outcome_announce(recording->folder->name, summary->samples, has_survivors ? " so far" : "");
}

/* Each of the next three returns 0 once it has recorded, or an exit status once it has said why. */
static int run_from_inside(const struct recording *recording, const struct plan *made,
                           struct child *child, const char *runtime_path, const char *path,
                           struct run_summary *summary)
{
    const struct options *asked = recording->asked;
    g_autofree char **environment = run_environment(recording->run);
    g_auto(GStrv) tool_command =
        exact_is_asked(asked) ? exact_command(asked, recording->run, path) : NULL;
    struct broker *broker = broker_open(asked, made, recording->run);
    const int failure = tool_command ? child_start(child, runtime_path, tool_command, environ)
                                     : child_start(child, path, asked->command, environment);
    if (failure)
        broker_close(broker);
    else
        attend(recording, child, NULL, broker, summary);
    return failure ? report_start_failure(asked->command[0], failure) : 0;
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
        return report_error(error);
    }
    failure = child_release(child);
    if (failure)
        return report_start_failure(command[0], failure);
    attend(recording, child, outsider, NULL, summary);
    return 0;
}

static void warn_of_children(pid_t pid)
{
    g_autoptr(GArray) children = target_children(pid);
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < children->len; i++)
        g_string_append_printf(list, " %d", g_array_index(children, pid_t, i));
    if (children->len)
        say("warning: children that ran before collect attached are not recorded, and each needs "
            "its own -P:%s",
            list->str);
}

static int attach(const struct recording *recording, const struct plan *made,
                  struct run_summary *summary)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(observer) outsider =
        observer_open(recording->asked, made, recording->run, recording->asked->pid, &error);
    if (!outsider)
        return report_error(error);
    if (recording->asked->follows_children)
        warn_of_children(recording->asked->pid);
    attend(recording, NULL, outsider, NULL, summary);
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
    return plan_make(asked, machine, path, made, error) &&
           (*runtime_path = installation_runtime(asked, plan_has_hardware(made), error));
}

int record_program(const struct options *asked, const struct machine *machine, const char *path,
                   struct run_summary *summary)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *runtime_path = NULL;
    g_auto(plan) made = {0};
    if (!make_plan(asked, machine, path, &made, &runtime_path, &error))
        return report_error(error);

    struct child child;
    child_prepare(&child);
    g_auto(experiment) folder = {0};
    g_auto(run) current = {0};
    g_autoptr(launch) joined = launch_find();
    const struct recording recording = {asked, joined, &folder, &current};
    if (!prepare(&recording, &made, runtime_path, &error))
        return report_error(error);

    const int failure =
        asked->pid       ? attach(&recording, &made, summary)
        : asked->outside ? run_observed(&recording, &made, &child, path, summary)
                         : run_from_inside(&recording, &made, &child, runtime_path, path, summary);
    if (failure)
        summary->exit_status = failure;
    if (failure && joined)
        run_summary_write(summary, folder.path, current.name, NULL);
    if (joined)
        leave_launch(&recording);
    return asked->pid ? failure : summary->exit_status;
}
