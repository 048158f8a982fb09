/* What an export gives away of the recorded processes.
 *
 * Exports are made for sharing, and arguments often hold passwords. So whatever an export may use
 * takes commands and threads' names from here. Outside an export, and after -arguments on, they
 * come back as they were recorded.
 *
 * A process can overwrite its command with a title, such as "postgres: alice shop", which may
 * repeat its arguments. Some runtimes make that the name of its threads too. Only the first word of
 * a title is kept there, and a title that was recorded beside the command is left out. */
#pragma once

#include "analyzer/load/profile.h"

struct analysis;

struct disclosure {
    bool allows_arguments, allows_sources; /* the user's settings */
    /* In an export, counts the source files that it has text from. NULL otherwise. */
    unsigned *quoted_files;
};

/* The words of a command, or only the program. The caller frees them. */
GStrv disclosed_words(const struct analysis *analysis, char *const words[]);

/* The same, as a shell command. The caller frees it. */
char *disclosed_command(const struct analysis *analysis, char *const words[]);

/* NULL if it has none, or that is withheld. */
const char *disclosed_title(const struct analysis *analysis, const struct process *process);

/* The thread is one of the analysis's loaded profile. The caller frees the name. */
char *disclosed_thread_name(const struct analysis *analysis, const struct thread_totals *thread);
