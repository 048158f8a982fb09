#include "collector/cli/recording.h"

#include "collector/cli/broker.h"
#include "collector/outside/attachment.h"
#include "collector/outside/choice.h"
#include "collector/outside/kernel_sampler.h"
#include "collector/outside/observer.h"
#include "collector/outside/probes.h"
#include "collector/plan/installation.h"
#include "collector/record/analyzer_run.h"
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
#include "collector/wall/watcher.h"
#include "common/host/files.h"
#include "common/store/archive.h"
#include "common/store/heartbeat.h"

#include <unistd.h>

static bool prepare(struct live_run *current, struct experiment_folder *folder, GError **error)
{
    const struct options *asked = current->asked;
    const struct plan *made = current->plan;
    struct launch *joined = current->launch;
    if (!(joined ? experiment_join(joined, asked, made, folder, error)
                 : experiment_create(asked->experiment, asked->may_replace, folder, error)) ||
        !run_create(current, folder->path, error))
        return false;
    g_autofree char **warnings = g_new0(char *, made->warnings->len + 1);
    for (guint i = 0; i < made->warnings->len; i++)
        warnings[i] = made->warnings->pdata[i];
    if (!(joined
              ? run_rank_write(&(struct run_rank){joined->rank.number, joined->rank.count,
                                                  joined->id, (char *)g_get_host_name(), warnings},
                               folder->path, current->name, error)
              : description_write(asked, made, folder->path, error)))
        return false;
    for (char **warning = warnings; *warning; warning++)
        launch_warn(joined, "%s", *warning);
    return true;
}

/* Whatever comes of it, the exit status stays the program's. */
static void view_if_asked(const struct options *asked, const struct experiment_folder *folder)
{
    if (asked->opens_page && folder->is_kept && is_experiment(folder->path) &&
        !analyzer_run("-view", folder->name))
        say("warning: the page was not written; try again with 'analyzer -view %s'", folder->name);
}

/* The last rank to end speaks for all, and reads the debug information once. */
static void leave_launch(const struct live_run *current, const struct experiment_folder *folder)
{
    if (!launch_leave(current->launch, folder->path))
        return;
    experiment_forget_replaced(current->launch, folder);
    if (current->asked->archive != ARCHIVE_OFF)
        archivist_run_analyzer(folder->path);
    outcome_close_launch(folder, current->launch, current->asked->is_quiet);
    view_if_asked(current->asked, folder);
}

static void await_child(const struct live_run *current, const struct child *child,
                        struct run_summary *summary)
{
    const struct options *asked = current->asked;
    struct heartbeat *heartbeat = asked->has_lock_waits || asked->has_io_waits
                                      ? heartbeat_start(current->experiment_path, current->name)
                                      : NULL;
    GThread *watch = limit_watch_start(current);
    child_wait(child, current->control, summary);
    limit_watch_stop(current, watch);
    heartbeat_stop(heartbeat);
}

/* Any of `child`, `outsider`, `broker` and `kernel` may be NULL. Ends the last two. */
static void attend(const struct live_run *current, struct experiment_folder *folder,
                   const struct child *child, struct observer *outsider, struct broker *broker,
                   struct kernel_sampler *kernel, struct run_summary *summary)
{
    const struct options *asked = current->asked;
    process_release_inherited();
    struct archivist *archivist = asked->archive == ARCHIVE_OFF ? NULL : archivist_start(current);
    struct watcher *watcher = watcher_start(current, archivist);
    if (outsider)
        observer_start(outsider, archivist);
    broker_start(broker, archivist);
    experiment_keep(folder);
    if (child) {
        await_child(current, child, summary);
    } else {
        observer_announce(outsider);
        attachment_wait(observer_ledger(outsider), current->control, summary);
    }
    watcher_stop(watcher);
    if (outsider)
        observer_finish(outsider, summary);
    archivist_stop(archivist);
    const bool has_survivors = broker_close(broker);
    watcher_finish(watcher, has_survivors || !asked->follows_children);
    kernel_sampler_stop(kernel);
    kernel_log_seal(current->kernel_log);
    g_autofree char *place = run_find_experiment(current);
    if (!place) {
        archivist_finish(archivist);
        launch_warn(current->launch, "NOTHING WAS KEPT: %s was removed while the program ran",
                    folder->name);
        return;
    }
    experiment_follow(folder, place);
    if (!child)
        attachment_keep_maps(observer_family(outsider), current, folder->path);
    if (exact_is_asked(asked))
        exact_review(current);
    const bool has_streams = outcome_review(current, has_survivors, summary);
    archivist_finish(archivist);
    if (asked->is_quiet || current->launch)
        return;
    if (has_survivors)
        say("the program has left processes running, which go on recording; when they have ended, "
            "'analyzer -archive' saves their files");
    if (exact_is_asked(asked) && has_streams)
        outcome_announce_contents(folder->name, asked->trace
                                                    ? "exact counts and a trace (see -trace)"
                                                    : "exact counts and communication (see -comm)");
    else
        outcome_announce(folder->name, summary->samples, has_survivors ? " so far" : "");
}

/* Each of the next three returns 0 once it has recorded, or an exit status once it has said why. */
static int run_from_inside(const struct live_run *current, struct experiment_folder *folder,
                           struct child *child, const char *path, struct run_summary *summary)
{
    const struct options *asked = current->asked;
    g_autofree char **environment = run_environment(current);
    g_auto(GStrv) tool_command = exact_is_asked(asked) ? exact_command(current, path) : NULL;
    struct broker *broker = broker_open(current);
    int failure = tool_command ? child_fork(child, current->runtime_path, tool_command, environ)
                               : child_fork(child, path, asked->command, environment);
    struct kernel_sampler *kernel = failure ? NULL : kernel_sampler_start(current, child->pid);
    failure = failure ? failure : child_release(child);
    if (failure) {
        kernel_sampler_stop(kernel);
        broker_close(broker);
        return report_start_failure(asked->command[0], failure);
    }
    attend(current, folder, child, NULL, broker, kernel, summary);
    return 0;
}

static int run_observed(const struct live_run *current, struct experiment_folder *folder,
                        struct child *child, const char *path, struct run_summary *summary)
{
    char *const *command = current->asked->command;
    child->has_no_runtime = true;
    int failure = child_fork(child, path, command, environ);
    if (failure)
        return report_start_failure(command[0], failure);
    g_autoptr(GError) error = NULL;
    g_autoptr(observer) outsider = observer_open(current, child->pid, &error);
    if (!outsider) {
        child_abandon(child);
        return report_error(error);
    }
    failure = child_release(child);
    if (failure)
        return report_start_failure(command[0], failure);
    attend(current, folder, child, outsider, NULL, NULL, summary);
    return 0;
}

static int attach(const struct live_run *current, struct experiment_folder *folder,
                  struct run_summary *summary)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(observer) outsider = observer_open(current, current->asked->pid, &error);
    if (!outsider)
        return report_error(error);
    attend(current, folder, NULL, outsider, NULL, NULL, summary);
    return 0;
}

static bool make_plan(const struct options *asked, const struct machine *machine, const char *path,
                      struct plan *made, char **runtime_path, GError **error)
{
    if (asked->outside)
        return outside_plan(asked, machine, made, error);
    if (exact_is_asked(asked)) {
        exact_plan(made);
        return (*runtime_path = exact_find_tool(error));
    }
    return plan_make(asked, machine, path, made, error) &&
           (*runtime_path = installation_runtime(asked, plan_has_hardware(made), error));
}

static struct kernel_log *open_kernel_log(const struct live_run *current)
{
    return current->asked->has_kernel_stacks && current->plan->clock_period &&
                   probes_may_enter_kernel()
               ? kernel_log_open(current->experiment_path, current->name)
               : NULL;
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
    g_autoptr(launch) joined = launch_find();
    g_auto(run)
        current = {.asked = asked, .plan = &made, .launch = joined, .runtime_path = runtime_path};
    if (!prepare(&current, &folder, &error))
        return report_error(error);

    current.kernel_log = open_kernel_log(&current);
    const int failure = asked->pid ? attach(&current, &folder, summary)
                        : asked->outside
                            ? run_observed(&current, &folder, &child, path, summary)
                            : run_from_inside(&current, &folder, &child, path, summary);
    g_clear_pointer(&current.kernel_log, kernel_log_close);
    if (failure)
        summary->exit_status = failure;
    if (failure && joined)
        run_summary_write(summary, folder.path, current.name, NULL);
    if (joined)
        leave_launch(&current, &folder);
    else
        view_if_asked(asked, &folder);
    return asked->pid ? failure : summary->exit_status;
}
