#include "collector/record/exit_status.h"

#include "common/host/error.h"

#include <errno.h>

int report_error(const GError *error)
{
    say("%s", error->message);
    return STATUS_FAILED;
}

int report_start_failure(const char *name, int error)
{
    if (error < 0)
        say("cannot start a process: %s; check 'ulimit -u' and 'ulimit -n'", g_strerror(-error));
    else
        say("cannot run %s: %s", name,
            error == ENOENT ? "its interpreter or loader does not exist" : g_strerror(error));
    return error < 0 ? STATUS_FAILED : STATUS_CANNOT_RUN;
}
