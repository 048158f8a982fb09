/* The table of the analyzer's commands. A new report or setting is one line in it. */
#pragma once

#include "analyzer/reports/reports.h"

struct command {
    const char *name;
    const char *argument; /* what it is called in the help; NULL if it takes none */
    enum { COMMAND_REPORT, COMMAND_SETTING, COMMAND_ACTION } kind;
    command_function *run;
    const char *help; /* NULL for an alias */
};

/* By its name or an unambiguous prefix, in any letter case and without dashes. */
const struct command *command_find(const char *name, GError **error);

void commands_print_help(FILE *out);
