#include "collector/selfcheck/self_check.h"

#include "collector/cli/exit_status.h"
#include "collector/cli/installation.h"
#include "collector/selfcheck/checks.h"
#include "collector/selfcheck/facts.h"
#include "common/staging.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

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
    g_autofree char *experiment = g_build_filename(folder, "check.er", NULL);
    struct checker checker = {&machine, loops, experiment, 0, 0};
    signal(SIGCHLD, SIG_DFL); /* or no child could be waited for */
    puts("Self-check of " PACKAGE_NAME " " PACKAGE_VERSION);
    facts_print(&machine);
    puts("\nChecks");
    check_basics(&checker);
    if (check_totals(&checker))
        check_attribution(&checker);
    remove_tree(folder);
    printf("\n%u passed, %u failed. %s\n", checker.passed, checker.failed,
           checker.failed ? "Do not trust what failed, and please report all of the above."
                          : "All that this machine has is right.");
    if (fflush(stdout) == 0 && !ferror(stdout))
        return checker.failed != 0;
    say("cannot write to standard output: %s", g_strerror(errno));
    return STATUS_FAILED;
}
