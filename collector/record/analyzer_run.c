#include "collector/record/analyzer_run.h"

#include "collector/plan/installation.h"
#include "collector/record/process.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

bool analyzer_run(const char *command, const char *experiment)
{
    g_autofree char *analyzer = installation_analyzer();
    char *const arguments[] = {analyzer, (char *)command, "--", (char *)experiment, NULL};
    const sigset_t blocked = SIGNAL_SET(SIGXFSZ, SIGPIPE, SIGTTOU);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t child = 0;
    int status = 0;
    const bool is_done = analyzer &&
                         !posix_spawn(&child, analyzer, NULL, &attributes, arguments, environ) &&
                         waitpid(child, &status, 0) >= 0 && !status;
    posix_spawnattr_destroy(&attributes);
    return is_done;
}
