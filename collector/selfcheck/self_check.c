#include "collector/selfcheck/self_check.h"

#include "collector/plan/installation.h"
#include "collector/record/child.h"
#include "collector/record/exit_status.h"
#include "collector/record/process.h"
#include "collector/selfcheck/checks.h"
#include "collector/selfcheck/facts.h"
#include "common/store/staging.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LONGEST_RUN_MS = 3000 };

/* The checks run in a child, so that we can tidy up whatever signal ends them. */
static int wait_for_checks(pid_t child, const char *folder, const sigset_t *endings)
{
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        const int number = sigwaitinfo(endings, NULL);
        if (number > 0 && number != SIGCHLD)
            kill(child, number);
    }
    /* A run may still be writing there. But a child that we have inherited may never end. */
    for (int waited = 0;
         WIFSIGNALED(status) && waited < LONGEST_RUN_MS && waitpid(-1, NULL, WNOHANG) >= 0;
         waited++)
        usleep(1000);
    remove_tree(folder);
    if (WIFSIGNALED(status))
        child_imitate_death(WTERMSIG(status));
    return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_FAILED;
}

static int run_checks(const struct machine *machine, char *loops, const char *folder)
{
    g_autofree char *experiment = g_build_filename(folder, "check.er", NULL);
    struct checker checker = {machine, loops, experiment, 0, 0};
    puts("Self-check of " PACKAGE_NAME " " PACKAGE_VERSION);
    facts_print(machine);
    puts("\nChecks");
    check_basics(&checker);
    if (check_totals(&checker))
        check_attribution(&checker);
    printf("\n%u passed, %u failed. %s\n", checker.passed, checker.failed,
           checker.failed ? "Do not trust what failed, and please report all of the above."
                          : "All that this machine has is right.");
    if (fflush(stdout) == 0 && !ferror(stdout))
        return checker.failed != 0;
    say("cannot write to standard output: %s", g_strerror(errno));
    return STATUS_FAILED;
}

int self_check(void)
{
    const struct machine machine = machine_describe("/");
    g_autoptr(GError) error = NULL;
    g_autofree char *loops = installation_loops();
    if (!loops || access(loops, X_OK)) {
        say("cannot run the self-check's loops, %s: %s; build or install Stacktally again",
            loops ? loops : "whose place /proc would tell", g_strerror(errno));
        return STATUS_FAILED;
    }
    g_autofree char *folder = g_dir_make_tmp("stacktally-check.XXXXXX", &error);
    if (!folder) {
        say("%s; set TMPDIR to a folder that can be written", error->message);
        return STATUS_FAILED;
    }
    const sigset_t endings = SIGNAL_SET(SIGCHLD, SIGHUP, SIGINT, SIGTERM);
    sigset_t former;
    signal(SIGCHLD, SIG_DFL); /* or no child could be waited for */
    sigprocmask(SIG_BLOCK, &endings, &former);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    const pid_t child = fork();
    if (child > 0)
        return wait_for_checks(child, folder, &endings);
    sigprocmask(SIG_SETMASK, &former, NULL);
    if (child == 0)
        return run_checks(&machine, loops, folder);
    say("cannot start the checks: %s", g_strerror(errno));
    remove_tree(folder);
    return STATUS_FAILED;
}
