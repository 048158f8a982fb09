/* -export: the selected samples, in a file for another tool. A format is one function, and one line
 * of the table in export.c. */
#pragma once

#include "analyzer/reports/reports.h"

/* What it writes reaches the file only if it succeeds. Its caller checks `out` for errors. It takes
 * commands and threads' names through reports/disclosure.h. */
typedef bool exporter(struct analysis *analysis, FILE *out, GError **error);

exporter export_pprof, export_callgrind, export_firefox, export_sqlite, export_dot;

/* As lines of a quoted label, in which dot would expand backslashes and entities. */
void dot_put_text(FILE *out, const char *text);

/* Takes the format and the file, which is "-" for standard output. */
command_function_of_two run_export;
