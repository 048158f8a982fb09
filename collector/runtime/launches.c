#include "collector/runtime/launches.h"

#include "collector/protocol/environment.h"
#include "collector/protocol/program.h"
#include "collector/runtime/clones.h"
#include "collector/runtime/collect_link.h"
#include "collector/runtime/next.h"
#include "collector/runtime/passing_thread.h"
#include "collector/runtime/signal_actions.h"
#include "collector/runtime/signal_masks.h"
#include "collector/runtime/signal_stacks.h"
#include "collector/runtime/spawn_actions.h"

#include <unistd.h>

enum { STACK_NEEDED = 48 * 1024 /* besides the environment's copy */ };

struct attempt {
    const struct child_launch *launch;
    char *const *environment;
    struct handover handover;
    size_t space_needed;
    bool replaces_us;
    int result;
};

struct target {
    const struct attempt *attempt;
    enum { ABSENT, FOUND, UNKNOWN } state;
    struct program_facts facts;
    char path[PATH_MAX];
};

static bool is_exec(const struct child_launch *launch)
{
    return launch->way < BY_SPAWN;
}

static int call_next(const struct child_launch *launch, char *const environment[])
{
    typedef int execveat_function(int, const char *, char *const[], char *const[], int);
    switch (launch->way) {
    case BY_EXECVE:
        return NEXT(execve)(launch->name, launch->arguments, environment);
    case BY_EXECVPE:
        return NEXT(execvpe)(launch->name, launch->arguments, environment);
    case BY_FEXECVE:
        return NEXT(fexecve)(launch->fd, launch->arguments, environment);
    case BY_EXECVEAT:
        return ((execveat_function *)next_function(NEXT_execveat))(
            launch->fd, launch->name, launch->arguments, environment, launch->flags);
    default:
        return launch->spawn(launch->child, launch->name, launch->file_actions, launch->attributes,
                             launch->arguments, environment);
    }
}

static int call_as_program(const struct child_launch *launch, char *const environment[],
                           bool ends_image)
{
    if (ends_image) {
        thread_suspend(current_thread); /* or a signal of ours might be left pending */
        runtime_write_end(END_EXEC);
    }
    if (is_exec(launch))
        signal_actions_before_exec();
    const uint64_t mask = signal_mask_reveal();
    const int result = call_next(launch, environment);
    signals_restore(mask);
    if (is_exec(launch))
        signal_actions_after_exec();
    if (ends_image) {
        runtime_write_end(END_RESUMED);
        thread_resume(current_thread);
    }
    return result;
}

static bool has_relative_folder(const char *search_path)
{
    for (const char *at = search_path; at; at = *at ? at + 1 : NULL)
        if ((at == search_path || at[-1] == ':') && *at != '/')
            return true;
    return false;
}

static void find_target(const struct child_launch *launch, struct target *target)
{
    const char *name = launch->name, *search_path = environment_value(environ, "PATH");
    const bool searches =
        (launch->way == BY_EXECVPE || launch->way == BY_SPAWNP) && !chars_has(name, '/');
    struct chars path = chars_in(target->path, sizeof target->path);
    const bool knows_folder =
        name[0] == '/' || spawn_actions_add_folder(launch->file_actions, &path);
    if (searches ? (path.length || !knows_folder) && has_relative_folder(search_path)
                 : !knows_folder) {
        path = chars_in(target->path, sizeof target->path);
        chars_add(&path, name);
        target->state = UNKNOWN;
    } else if (searches) {
        target->state =
            program_find(name, search_path, target->path, sizeof target->path) ? ABSENT : FOUND;
    } else {
        if ((launch->way == BY_FEXECVE || launch->way == BY_EXECVEAT) && launch->fd >= 0 &&
            name[0] != '/') {
            chars_add(&path, "/proc/self/fd/");
            chars_add_number(&path, (uint64_t)launch->fd);
            chars_add(&path, name[0] ? "/" : "");
        }
        chars_add(&path, name);
        target->state = SYS(SYS_faccessat, AT_FDCWD, target->path, X_OK) ? ABSENT : FOUND;
    }
}

/* If the loader could not preload the runtime it would complain, or leave our variables in view. */
static bool can_runtime_work(void)
{
    const bool is_lent = chars_after(runtime.runtime_path, TRANSIENT_RUNTIME_PREFIX);
    return (!is_lent || (collect_is_running() && !runtime.control->has_collect_ended)) &&
           !SYS(SYS_faccessat, AT_FDCWD, runtime.runtime_path, R_OK) &&
           !SYS(SYS_faccessat, AT_FDCWD, "/proc/self", F_OK) &&
           (!SYS(SYS_faccessat, AT_FDCWD, runtime.control_path, R_OK | W_OK) ||
            collect_is_within_reach());
}

static void examine(void *state)
{
    struct target *target = state;
    const struct attempt *attempt = target->attempt;
    target->facts = program_examine(target->path, attempt->launch->arguments, attempt->environment);
    if (!target->facts.obstacle && !can_runtime_work())
        target->facts.obstacle = OBSTACLE_RUNTIME_UNREADABLE;
}

static void list_unprofiled(const struct target *target, enum obstacle obstacle)
{
    if (obstacle && runtime_is_recording())
        write_unprofiled(&runtime.writer, obstacle, target->path);
}

/* On the stack, since after vfork nothing else is freed. */
static int run_preloaded(const struct attempt *attempt)
{
    char *space[attempt->space_needed / sizeof(char *) + 1];
    runtime.control->starts_under_way++;
    const int result = call_as_program(
        attempt->launch,
        environment_inject(space, attempt->space_needed, attempt->environment, &attempt->handover),
        attempt->replaces_us);
    runtime.control->starts_under_way -= result != 0;
    return result;
}

static int exec_observed(const struct attempt *attempt, const struct target *target)
{
    const enum obstacle refusal =
        collect_ask(REQUEST_OBSERVE_EXEC, attempt->replaces_us ? runtime.process : 0, -1);
    if (refusal && !target->facts.obstacle)
        return run_preloaded(attempt);
    list_unprofiled(target, refusal);
    const int result = call_as_program(attempt->launch, attempt->environment, attempt->replaces_us);
    if (!refusal)
        collect_ask(REQUEST_FORGET_EXEC, 0, -1);
    return result;
}

/* libc leaves us no moment between the child's birth and its exec, so its start is missed. */
static int spawn_observed(const struct attempt *attempt, const struct target *target)
{
    const enum obstacle refusal = collect_ask(REQUEST_PREPARE, 0, -1);
    if (refusal && !target->facts.obstacle)
        return run_preloaded(attempt);
    struct child_launch launch = *attempt->launch;
    pid_t unwanted = 0;
    launch.child = launch.child ? launch.child : &unwanted;
    const int error = call_as_program(&launch, attempt->environment, false);
    if (!error)
        list_unprofiled(target, refusal
                                    ? refusal
                                    : collect_ask(REQUEST_OBSERVE_CHILD, (uint32_t)*launch.child,
                                                  launch.gives_pidfd ? *launch.child : -1));
    return error;
}

static int run_chosen_way(const struct attempt *attempt)
{
    const struct child_launch *launch = attempt->launch;
    struct target target;
    target.attempt = attempt;
    target.facts = (struct program_facts){.obstacle = OBSTACLE_RUNTIME_UNREADABLE};
    find_target(launch, &target);
    if (target.state == ABSENT)
        return call_as_program(launch, attempt->environment, false);
    if (target.state == FOUND)
        with_unseen_descriptors(examine, &target);
    const enum obstacle obstacle = target.facts.obstacle;
    if (target.facts.is_not_run || obstacle_is_final(obstacle)) {
        list_unprofiled(&target, target.facts.is_not_run ? OBSTACLE_NONE : obstacle);
        return call_as_program(launch, attempt->environment, attempt->replaces_us);
    }
    /* Without perf events, the runtime's timer still finds a Go program's hot functions. */
    if (!obstacle && !(target.facts.is_go && runtime.source_count && collect_is_running()))
        return run_preloaded(attempt);
    return is_exec(launch) ? exec_observed(attempt, &target) : spawn_observed(attempt, &target);
}

static __attribute__((noinline)) void make_attempt(void *state)
{
    struct attempt *attempt = state;
    attempt->result = run_chosen_way(attempt);
}

int launch_run(const struct child_launch *launch, char *const environment[])
{
    if (!runtime.control || runtime.has_retired || !launch->name)
        return call_next(launch, environment);
    const bool replaces_us = is_exec(launch) && runtime_owns_process();
    if (!(replaces_us || runtime.control->follows_children) || environment_is_injected(environment))
        return call_as_program(launch, environment, replaces_us);
    struct attempt attempt = {launch,
                              environment,
                              {runtime.runtime_path,
                               runtime.control_path,
                               chars_length(runtime.runtime_path),
                               {runtime.secret[0], runtime.secret[1]},
                               replaces_us ? (uint64_t)runtime.pid : 0,
                               runtime.process},
                              .replaces_us = replaces_us};
    attempt.space_needed = environment_space(environment, &attempt.handover);
    if (clones_may_share_thread())
        make_attempt(&attempt);
    else
        signal_stack_lend(STACK_NEEDED + attempt.space_needed, make_attempt, &attempt);
    return attempt.result;
}
