#include "collector/tracer/exec.h"

#include "collector/protocol/program.h"
#include "collector/tracer/disguise.h"
#include "collector/tracer/internals.h"
#include "collector/tracer/machine.h"
#include "collector/tracer/mode.h"
#include "collector/tracer/output.h"
#include "common/base/chars.h"

#include <limits.h>
#include <unistd.h>

/* "" unless the program has a whole string there. */
static const char *program_string(Addr address)
{
    for (Addr at = address; (at != address && !VG_IS_PAGE_ALIGNED(at)) || is_readable(at, 1); at++)
        if (!*(const char *)at)
            return (const char *)address;
    return "";
}

static bool may_access(const char *path, int how)
{
    return SYS(SYS_faccessat, AT_FDCWD, path, how) == 0;
}

static enum obstacle obstacle_of(const char *path)
{
    if (!may_access(tracer_option("control"), W_OK) || !may_access(OWN_FILE, X_OK))
        return OBSTACLE_RUNTIME_UNREADABLE;
    const enum obstacle obstacle = program_examine(path, NULL, NULL).obstacle;
    return obstacle == OBSTACLE_STATIC || obstacle == OBSTACLE_OTHER_LIBC ? OBSTACLE_NONE
                                                                          : obstacle;
}

/* Valgrind refuses any setuid file. One that would gain privileges never gets to run under it. */
WRAPPER(Int, vgPlain_check_executable, Bool *is_setuid, const HChar *path, Bool allows_setuid)
{
    (void)allows_setuid;
    return REAL(vgPlain_check_executable)(is_setuid, path, True);
}

/* To the kernel, OWN_FILE is the tool. Leaves "" for any other path. */
static void find_own_program(const char *path, char file[PATH_MAX])
{
    char link[32];
    VG_(sprintf)(link, "/proc/self/fd/%d", VG_(cl_exec_fd));
    const SSizeT length = chars_equal(path, OWN_FILE) ? VG_(readlink)(link, file, PATH_MAX - 1) : 0;
    file[VG_MAX(length, 0)] = '\0';
}

bool exec_prepare(UInt number, const UWord *arguments)
{
    if (number != __NR_execve && number != __NR_execveat)
        return false;
    const int folder = number == __NR_execveat ? (int)*arguments++ : AT_FDCWD;
    const char *given = program_string(arguments[0]);
    char path[PATH_MAX], file[PATH_MAX], process[16];
    if (folder == AT_FDCWD || *given == '/')
        VG_(snprintf)(path, sizeof path, "%s", given);
    else
        VG_(snprintf)(path, sizeof path, "/proc/self/fd/%d%s%s", folder, *given ? "/" : "", given);
    if (!may_access(path, X_OK))
        return false;

    const enum obstacle obstacle = obstacle_of(path);
    find_own_program(path, file);
    /* Even a child that is not recorded needs the tool to find its own program. */
    VG_(clo_trace_children) = !obstacle && (output_is_recording() || *file);
    if (obstacle && output_is_recording())
        write_unprofiled(output_process_writer(), obstacle, path);
    VG_(sprintf)(process, "%u", output_process());
    disguise_hand_over("process", output_is_recording() ? process : "");
    disguise_hand_over("file", file);
    disguise_hand_over("name", is_readable(arguments[1], sizeof(Addr))
                                   ? program_string(*(const Addr *)arguments[1])
                                   : "");
    return true;
}
