#include "collector/runtime/exec.h"

#include "collector/runtime/launches.h"
#include "collector/runtime/next.h"
#include "collector/runtime/runtime.h"

#include <stdarg.h>
#include <unistd.h>

static int run_by_name(bool searches, const char *name, char *const arguments[],
                       char *const environment[])
{
    return launch_run(&(struct child_launch){.way = searches ? BY_EXECVPE : BY_EXECVE,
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
    return launch_run(
        &(struct child_launch){.way = BY_FEXECVE, .name = "", .arguments = arguments, .fd = fd},
        environment);
}

static int wrap_execveat(int folder, const char *path, char *const arguments[],
                         char *const environment[], int flags)
{
    return launch_run(
        &(struct child_launch){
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

#define DEFINE_SPAWN(function, way, is_pidfd, next)                                              \
    static int function(                                                                         \
        pid_t *child, const char *name, const posix_spawn_file_actions_t *file_actions,          \
        const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[]) \
    {                                                                                            \
        return launch_run(&(struct child_launch){way, name, arguments, 0, 0, next, child,        \
                                                 is_pidfd, file_actions, attributes},            \
                          environment);                                                          \
    }
DEFINE_SPAWN(wrap_posix_spawn, BY_SPAWN, false, NEXT(posix_spawn))
DEFINE_SPAWN(wrap_posix_spawnp, BY_SPAWNP, false, NEXT(posix_spawnp))
DEFINE_SPAWN(wrap_pidfd_spawn, BY_SPAWN, true, next_function(NEXT_pidfd_spawn))
DEFINE_SPAWN(wrap_pidfd_spawnp, BY_SPAWNP, true, next_function(NEXT_pidfd_spawnp))
__typeof__(posix_spawn) exec_spawn __attribute__((alias("wrap_posix_spawn")));
EXPORT_SINCE(pidfd_spawn, "GLIBC_2.39");
EXPORT_SINCE(pidfd_spawnp, "GLIBC_2.39");

#if defined(__x86_64__)
/* The first versions run a file without "#!" through the shell. */
DEFINE_SPAWN(first_posix_spawn, BY_SPAWN, false, NEXT_FIRST_VERSION(posix_spawn))
DEFINE_SPAWN(first_posix_spawnp, BY_SPAWNP, false, NEXT_FIRST_VERSION(posix_spawnp))
EXPORT_AS(posix_spawn, first_posix_spawn, first, "@" FIRST_GLIBC);
EXPORT_AS(posix_spawnp, first_posix_spawnp, first, "@" FIRST_GLIBC);
#define PRESENT_SPAWN "@@GLIBC_2.15"
#else
#define PRESENT_SPAWN "@@" FIRST_GLIBC
#endif
EXPORT_AS(posix_spawn, wrap_posix_spawn, present, PRESENT_SPAWN);
EXPORT_AS(posix_spawnp, wrap_posix_spawnp, present, PRESENT_SPAWN);
