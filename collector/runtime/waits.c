/* A process that dies of a signal cannot record its own end, so its parent does. Without that, the
 * first command of `yes | head` would look like a daemon that is still running. */
#include "collector/runtime/next.h"
#include "collector/runtime/runtime.h"

#include <sys/resource.h>
#include <sys/wait.h>

static void note_killed(pid_t child, int signal_number)
{
    if (runtime_owns_process())
        write_child_killed(&runtime.writer, (uint64_t)child, (uint64_t)signal_number,
                           runtime_now());
}

static pid_t noted(pid_t child, const int *status)
{
    if (child > 0 && WIFSIGNALED(*status))
        note_killed(child, WTERMSIG(*status));
    return child;
}

EXPORTED pid_t wait4(pid_t which, int *status, int options, struct rusage *usage)
{
    int own_status;
    status = status ? status : &own_status;
    return noted(NEXT(wait4)(which, status, options, usage), status);
}

EXPORTED pid_t wait3(int *status, int options, struct rusage *usage)
{
    return wait4(-1, status, options, usage);
}

/* Before glibc 2.31 this is a cancellation point and wait4 is not. */
EXPORTED pid_t waitpid(pid_t which, int *status, int options)
{
    int own_status;
    status = status ? status : &own_status;
    return noted(NEXT(waitpid)(which, status, options), status);
}

EXPORTED pid_t wait(int *status)
{
    return waitpid(-1, status, 0);
}

EXPORTED int waitid(idtype_t kind, id_t which, siginfo_t *info, int options)
{
    const int result = NEXT(waitid)(kind, which, info, options);
    if (result == 0 && info && info->si_pid &&
        (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED))
        note_killed(info->si_pid, info->si_status);
    return result;
}
