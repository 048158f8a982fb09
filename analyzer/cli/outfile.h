/* -outfile and -appendfile: where a session's reports go.
 *
 * The file gets them when the output turns elsewhere or the session ends, and at the prompt after
 * each command. Until then, a failure leaves it as it was. So does the lack of any report. */
#pragma once

#include "analyzer/cli/commands.h"
#include "analyzer/output/destination.h"

struct outfile {
    struct destination *file; /* NULL for standard output and standard error */
    bool has_report;
    bool is_ours; /* this session has saved to it, so it is no input */
};

/* These are commands. */
session_function set_outfile, set_appendfile;

/* Saves or drops the reports so far. Later ones go to standard output. */
bool outfile_end(struct session *session, bool saves, GError **error);

/* The same, but later ones go on to the file, unless this fails. */
bool outfile_settle(struct session *session, bool saves, GError **error);
