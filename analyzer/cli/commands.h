/* The table of the analyzer's commands. A new report or setting is one line in it. */
#pragma once

#include "analyzer/reports/reports.h"

struct session;

typedef bool session_function(struct session *session, const char *argument, GError **error);

struct command {
    const char *name;
    const char *argument; /* what it is called in the help; NULL if it takes none */
    enum { COMMAND_REPORT, COMMAND_SETTING, COMMAND_ACTION, COMMAND_CONTROL } kind;
    const char *help; /* NULL for an alias */
    /* One of these. */
    plain_report *run;
    checked_report *run_checked;
    report_with_argument *run_with_one;
    setter *set;
    command_of_two *run_with_two;
    session_function *steer;
    const struct gatherer *gatherer; /* that it asks for, or NULL */
};

/* Ends with one that has no name. */
extern const struct command commands[];

static inline unsigned command_argument_count(const struct command *command)
{
    return command->run_with_two ? 2 : command->argument != NULL;
}

/* For any but one that steers. */
bool command_run(const struct command *command, struct analysis *analysis,
                 const char *const arguments[], GError **error);

/* By its name or an unambiguous prefix, in any letter case and without dashes. */
const struct command *command_find(const char *name, GError **error);

void commands_print_help(FILE *out);

/* Whether its output depends on which instruction of a line or function was charged. */
bool command_shows_instructions(const struct command *command);
