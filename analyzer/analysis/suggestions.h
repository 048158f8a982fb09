/* Shell commands for the user to type next. Each works as printed from the working directory, and
 * sees the samples that the analysis sees. The caller frees them. */
#pragma once

#include "analyzer/analysis/cache.h"

/* `words` ends with NULL. The result is NULL if an experiment came through a pipe, or if a word
 * cannot be printed. */
char *suggest_report(const struct analysis *analysis, const char *const words[]);

/* The same for a report on one function, whose name follows the words. */
char *suggest_report_on(const struct analysis *analysis, const struct function *function,
                        const char *const words[]);

/* The bare numbers of lines are of use only to whoever has the file. */
bool has_source_to_show(const struct frame *frame);

/* The report that shows a frame in its surroundings: its source; without that its code if the cost
 * is there, and else its calls. */
char *suggest_listing(const struct analysis *analysis, const struct frame *frame);

/* To record the program again with those options, which need the runtime. NULL where that cannot be
 * done from here, or where an export would give away the program's arguments. */
char *suggest_recording(const struct analysis *analysis, const char *options);
