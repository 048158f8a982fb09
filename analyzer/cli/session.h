/* One run of the analyzer: the commands so far, whether from its arguments, a script or the prompt.
 */
#pragma once

#include "analyzer/cli/commands.h"
#include "analyzer/cli/outfile.h"

enum { MOST_ARGUMENTS = 2 };

struct step {
    const struct command *command;
    const char *arguments[MOST_ARGUMENTS];
};

struct session {
    struct analysis *analysis;
    struct outfile outfile;
    bool has_acted;               /* there was more than settings */
    const struct command *unused; /* a setting that no report has followed */
    unsigned script_depth;
    bool has_quit;
    bool checks_regression;
    double allowed_regression; /* in percent */
};

bool session_run(struct session *session, const struct step *step, GError **error);

/* A command as a script has it: without the dash, and with the rest of the line as its argument. */
bool session_run_line(struct session *session, const char *line, GError **error);

/* Keeps any output from replacing the script, which may be "-". */
void session_protect_script(struct session *session, const char *path);

/* These are commands. A path of "-" is standard input, with a prompt if that is a terminal. */
session_function run_script, run_help, run_quit, set_regression_limit;
