#include "collector/runtime/exec.h"

#include "collector/launch/chars.h"
#include "collector/launch/environment.h"
#include "collector/launch/program.h"
#include "collector/runtime/next.h"
#include "collector/runtime/signal_actions.h"
#include "collector/runtime/signal_masks.h"
#include "collector/runtime/thread.h"

#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <unistd.h>

struct launch {
    enum { BY_EXECVE, BY_EXECVPE, BY_FEXECVE, BY_EXECVEAT, BY_SPAWN, BY_SPAWNP } way;
    __typeof__(posix_spawn) *spawn;
    const char *name;
    char *const *arguments;
    int fd, flags;
    pid_t *child;
    const posix_spawn_file_actions_t *file_actions;
    const posix_spawnattr_t *attributes;
};

static int wrap_execveat(int folder, const char *path, char *const arguments[],
                         char *const environment[], int flags);

static int call_next(const struct launch *launch, char *const environment[])
{
    switch (launch->way) {
    case BY_EXECVE:
        return NEXT(execve)(launch->name, launch->arguments, environment);
    case BY_EXECVPE:
        return NEXT(execvpe)(launch->name, launch->arguments, environment);
    case BY_FEXECVE:
        return NEXT(fexecve)(launch->fd, launch->arguments, environment);
    case BY_EXECVEAT:
        return NEXT_WRAPPED(execveat)(launch->fd, launch->name, launch->arguments, environment,
                                      launch->flags);
    default:
        return launch->spawn(launch->child, launch->name, launch->file_actions, launch->attributes,
                             launch->arguments, environment);
    }
}

/* False if nothing that can be run is there. */
static bool find_path(const struct launch *launch, char path[PATH_MAX])
{
    if (launch->way == BY_EXECVPE || launch->way == BY_SPAWNP)
        return !program_find(launch->name, environment_value(environ, "PATH"), path, PATH_MAX);
    struct chars text = chars_in(path, PATH_MAX);
    if ((launch->way == BY_FEXECVE || launch->way == BY_EXECVEAT) && launch->fd >= 0 &&
        launch->name[0] != '/') {
        chars_add(&text, "/proc/self/fd/");
        chars_add_number(&text, (uint64_t)launch->fd);
        chars_add(&text, launch->name[0] ? "/" : "");
    }
    chars_add(&text, launch->name);
    return SYS(SYS_faccessat, AT_FDCWD, path, X_OK) == 0;
}

/* If the loader could not preload the runtime it would complain, or leave our variables in view. */
static __attribute__((noinline)) bool can_follow(const struct launch *launch, bool *exists)
{
    char path[PATH_MAX];
    *exists = find_path(launch, path);
    enum obstacle obstacle = *exists ? program_obstacle(path) : OBSTACLE_NONE;
    if (!obstacle && (SYS(SYS_faccessat, AT_FDCWD, runtime.control->runtime_path, R_OK) ||
                      SYS(SYS_faccessat, AT_FDCWD, runtime.control_path, R_OK | W_OK)))
        obstacle = OBSTACLE_RUNTIME_UNREADABLE;
    if (obstacle && *exists && runtime_is_recording())
        write_unprofiled(&runtime.writer, obstacle, path);
    return !obstacle;
}

static int call_as_program(const struct launch *launch, char *const environment[], bool ends_image)
{
    if (ends_image) {
        thread_suspend(current_thread); /* or a signal of ours might be left pending */
        runtime_write_end(END_EXEC);
    }
    const bool is_exec = launch->way < BY_SPAWN;
    if (is_exec)
        signal_actions_before_exec();
    const uint64_t mask = signal_mask_reveal();
    const int result = call_next(launch, environment);
    signals_restore(mask);
    if (is_exec)
        signal_actions_after_exec();
    if (ends_image) {
        runtime_write_end(END_RESUMED);
        thread_resume(current_thread);
    }
    return result;
}

static int run(const struct launch *launch, char *const environment[])
{
    const struct control *control = runtime.control;
    if (!control || runtime.has_retired || !launch->name)
        return call_next(launch, environment);
    const bool replaces_us = launch->way < BY_SPAWN && runtime_owns_process();
    bool exists = true;
    if (!(replaces_us || control->follows_children) || environment_is_injected(environment) ||
        !can_follow(launch, &exists))
        return call_as_program(launch, environment, replaces_us && exists);

    const struct handover handover = {runtime.control_path, replaces_us ? (uint64_t)runtime.pid : 0,
                                      runtime.process};
    const size_t size = environment_space(environment, control->runtime_path, &handover);
    char *space[size / sizeof(char *) + 1]; /* on the stack: after vfork, nothing else is freed */
    return call_as_program(
        launch, environment_inject(space, size, environment, control->runtime_path, &handover),
        replaces_us && exists);
}

static int run_by_name(bool searches, const char *name, char *const arguments[],
                       char *const environment[])
{
    return run(&(struct launch){.way = searches ? BY_EXECVPE : BY_EXECVE,
                                .name = name,
                                .arguments = arguments},
               environment);
}

EXPORTED int execve(const char *path, char *const arguments[], char *const environment[])
{
    return run_by_name(false, path, arguments, environment);
}

EXPORTED int execv(const char *path, char *const arguments[])
{
    return run_by_name(false, path, arguments, environ);
}

EXPORTED int execvpe(const char *name, char *const arguments[], char *const environment[])
{
    return run_by_name(true, name, arguments, environment);
}

EXPORTED int execvp(const char *name, char *const arguments[])
{
    return run_by_name(true, name, arguments, environ);
}

EXPORTED int fexecve(int fd, char *const arguments[], char *const environment[])
{
    return run(&(struct launch){.way = BY_FEXECVE, .name = "", .arguments = arguments, .fd = fd},
               environment);
}

static int wrap_execveat(int folder, const char *path, char *const arguments[],
                         char *const environment[], int flags)
{
    return run(
        &(struct launch){
            .way = BY_EXECVEAT, .name = path, .arguments = arguments, .fd = folder, .flags = flags},
        environment);
}
EXPORT_SINCE(execveat, "GLIBC_2.34");

static int run_list(bool searches, bool has_environment, const char *name, const char *first,
                    va_list rest)
{
    size_t count = 1;
    va_list copy;
    va_copy(copy, rest);
    for (const char *argument = first; argument; argument = va_arg(copy, const char *))
        count++;
    va_end(copy);
    char *arguments[count];
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(rest, char *);
    return run_by_name(searches, name, arguments,
                       has_environment ? va_arg(rest, char **) : environ);
}

#define DEFINE_LIST_EXEC(function, searches, has_environment)                      \
    EXPORTED int function(const char *name, const char *first, ...)                \
    {                                                                              \
        va_list rest;                                                              \
        va_start(rest, first);                                                     \
        const int result = run_list(searches, has_environment, name, first, rest); \
        va_end(rest);                                                              \
        return result;                                                             \
    }
DEFINE_LIST_EXEC(execl, false, false)
DEFINE_LIST_EXEC(execlp, true, false)
DEFINE_LIST_EXEC(execle, false, true)

#define DEFINE_SPAWN(function, way, next)                                                        \
    static int function(                                                                         \
        pid_t *child, const char *name, const posix_spawn_file_actions_t *file_actions,          \
        const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[]) \
    {                                                                                            \
        return run(                                                                              \
            &(struct launch){way, next, name, arguments, 0, 0, child, file_actions, attributes}, \
            environment);                                                                        \
    }
DEFINE_SPAWN(wrap_posix_spawn, BY_SPAWN, NEXT(posix_spawn))
DEFINE_SPAWN(wrap_posix_spawnp, BY_SPAWNP, NEXT(posix_spawnp))
DEFINE_SPAWN(wrap_pidfd_spawn, BY_SPAWN, next_function(NEXT_pidfd_spawn))
DEFINE_SPAWN(wrap_pidfd_spawnp, BY_SPAWNP, next_function(NEXT_pidfd_spawnp))
__typeof__(posix_spawn) exec_spawn __attribute__((alias("wrap_posix_spawn")));
EXPORT_SINCE(pidfd_spawn, "GLIBC_2.39");
EXPORT_SINCE(pidfd_spawnp, "GLIBC_2.39");

#if defined(__x86_64__)
/* The first versions run a file without "#!" through the shell. */
DEFINE_SPAWN(first_posix_spawn, BY_SPAWN, NEXT_FIRST_VERSION(posix_spawn))
DEFINE_SPAWN(first_posix_spawnp, BY_SPAWNP, NEXT_FIRST_VERSION(posix_spawnp))
EXPORT_AS(posix_spawn, first_posix_spawn, first, "@" FIRST_GLIBC);
EXPORT_AS(posix_spawnp, first_posix_spawnp, first, "@" FIRST_GLIBC);
#define PRESENT_SPAWN "@@GLIBC_2.15"
#else
#define PRESENT_SPAWN "@@" FIRST_GLIBC
#endif
EXPORT_AS(posix_spawn, wrap_posix_spawn, present, PRESENT_SPAWN);
EXPORT_AS(posix_spawnp, wrap_posix_spawnp, present, PRESENT_SPAWN);
