/* --trace and --comm: runs the program under our Valgrind tool instead of the runtime. */
#pragma once

#include "collector/record/run.h"

static inline bool exact_is_asked(const struct options *asked)
{
    return asked->trace || asked->communication;
}

/* Refuses a bad WHERE or mode, and options that cannot go with these. */
bool exact_check(const struct options *asked, GError **error);

/* The tool's path, which the caller frees; or NULL, with what to install. */
char *exact_find_tool(GError **error);

/* The error number with which an exec of that file would fail, where its first bytes tell; else 0.
 * Valgrind would find out only after the experiment has been made. */
int exact_start_failure(const char *path);

/* Call plan_clear afterwards. */
void exact_plan(struct plan *made);

/* Adds the exact options to a manifest's details. */
void exact_describe(const struct options *asked, json_t *details);

/* The tool's arguments, to run the program at `path`. The caller frees them. */
GStrv exact_command(const struct live_run *current, const char *path);

/* Explains what the tool and Valgrind have logged. */
void exact_review(const struct live_run *ended);
