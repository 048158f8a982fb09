/* collect: finds the program, chooses the way to record it, and leaves an experiment. */
#include "collector/cli/listing.h"
#include "collector/cli/recording.h"
#include "collector/outside/attachment.h"
#include "collector/outside/choice.h"
#include "collector/protocol/program.h"
#include "collector/record/child.h"
#include "collector/record/exact.h"
#include "collector/record/exit_status.h"
#include "collector/record/process.h"
#include "collector/selfcheck/self_check.h"
#include "common/store/notes.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* Returns 0, or an exit status once it has said why. */
static int find_program(const char *name, char path[PATH_MAX])
{
    const int error = program_find(name, g_getenv("PATH"), path, PATH_MAX);
    if (error == ENOENT) {
        if (strchr(name, '/'))
            say("cannot run %s: %s", name, g_strerror(error));
        else if (g_file_test(name, G_FILE_TEST_IS_REGULAR))
            say("cannot run %s: it is not found in PATH; for the file here, give ./%s", name, name);
        else
            say("cannot run %s: it is not found in PATH", name);
        return STATUS_NOT_FOUND;
    }
    if (error) {
        say("cannot run %s: %s", name,
            g_file_test(name, G_FILE_TEST_IS_DIR) ? "it is a directory"
                                                  : "it is not executable; check its permissions");
        return STATUS_CANNOT_RUN;
    }
    return 0;
}

/* Sets `outside` where the runtime cannot go. Returns 0, or an exit status once it has said why. */
static int choose_way(const char *path, struct options *asked)
{
    const struct program_facts facts = program_examine(path, asked->command, environ);
    if (obstacle_is_final(facts.obstacle)) {
        say("%s cannot be profiled: %s", asked->command[0], obstacle_text(facts.obstacle));
        return STATUS_FAILED;
    }
    const int failure = exact_is_asked(asked) ? exact_start_failure(path) : 0;
    if (failure)
        return report_start_failure(asked->command[0], failure);
    if (!asked->outside && !exact_is_asked(asked))
        asked->outside = outside_reason(facts);
    return 0;
}

/* Returns the exit status. */
static int record(const struct options *asked, struct run_summary *summary)
{
    struct machine machine = machine_describe("/");
    struct options completed = *asked;
    if (asked->pid) {
        sched_getaffinity(asked->pid, sizeof machine.allowed_cpus, &machine.allowed_cpus);
        g_autoptr(GError) error = NULL;
        g_auto(GStrv) command = attachment_command(asked->pids, &error);
        g_autofree char *reason = g_strdup_printf("process %d was running already", asked->pid);
        completed.command = command;
        completed.outside = reason;
        return command ? record_program(&completed, &machine, NULL, summary) : report_error(error);
    }
    char path[PATH_MAX];
    int status = find_program(asked->command[0], path);
    if (!status)
        status = choose_way(path, &completed);
    return status ? status : record_program(&completed, &machine, path, summary);
}

static int inform(enum action action)
{
    if (action == ACTION_LIST_EVENTS) {
        const struct machine machine = machine_describe("/");
        listing_print(&machine);
    } else {
        fputs(action == ACTION_HELP ? options_help
                                    : "collect (" PACKAGE_NAME ") " PACKAGE_VERSION "\n",
              stdout);
    }
    if (fflush(stdout) == 0)
        return 0;
    say("cannot write to standard output: %s", g_strerror(errno));
    return STATUS_FAILED;
}

int main(int count, char **arguments)
{
    g_set_prgname("collect");
    process_reserve_standard_streams();
    g_auto(options) asked = {0};
    g_autoptr(GError) error = NULL;
    if (!options_parse(count, arguments, &asked, &error))
        return report_error(error);
    if (asked.action == ACTION_SELF_CHECK)
        return self_check();
    if (asked.action != ACTION_RECORD)
        return inform(asked.action);
    if (exact_is_asked(&asked) && !exact_check(&asked, &error))
        return report_error(error);
    struct run_summary summary = {0};
    const int status = record(&asked, &summary);
    if (summary.fatal_signal)
        child_imitate_death(summary.fatal_signal);
    return status;
}
