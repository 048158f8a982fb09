/* -export: the selected samples, in a file for another tool. A format is one function, and one line
 * of the table in export.c. */
#pragma once

#include "analyzer/reports/reports.h"

exporter export_html, export_svg, export_pprof, export_callgrind, export_firefox, export_sqlite,
    export_callgraph;

/* The bytes, compressed at that level of libdeflate's. */
GBytes *gzip_of(const void *bytes, size_t size, int level);

/* As lines of a quoted label, in which dot would expand backslashes and entities. */
void dot_put_text(FILE *out, const char *text);

/* Opens a graph, and labels it with the command, the subject and the warnings. `node_style` starts
 * each node's attributes. `more_warnings` may be NULL. */
void dot_begin(FILE *out, const struct analysis *analysis, const char *name, const char *node_style,
               const char *subject, const GPtrArray *more_warnings);

/* Takes the format and the file, which is "-" for standard output. */
command_of_two run_export;

/* The same, but it does not say what the file gives away. It adds to `quoted_files` the number of
 * source files that the export has text from. */
bool export_quietly(const struct analysis *analysis, const char *name, const char *path,
                    unsigned *quoted_files, GError **error);

/* What the format of that name will ask for, or NULL. */
const struct gatherer *export_gatherer(const char *name);
