/* Prints a report's tables and facts as the settings say, with the warnings that go with them. Each
 * warning is shown once. */
#pragma once

#include "analyzer/analysis/cache.h"

bool analysis_prints_text(const struct analysis *analysis);

/* The user's limit; failing that `for_text` in text, and none otherwise. 0 is none. */
size_t analysis_limit(const struct analysis *analysis, size_t for_text);

/* Whether -sort or -metrics has asked for wall or its part. */
bool analysis_names_wall(const struct analysis *analysis);

/* "WHAT sorted by exclusive cpu". The caller frees it. */
char *analysis_title(const struct analysis *analysis, const char *what);

/* Prints it, up to its limit, after any warnings that have not been shown yet. */
void analysis_print_table(const struct analysis *analysis, struct report_table *table);
void analysis_print_facts(const struct analysis *analysis, const struct report_facts *facts);

/* Each of these says on standard error what has not been shown yet. */
void analysis_warn(const struct analysis *analysis, const char *warning);
void analysis_warn_of_all(const struct analysis *analysis, const GPtrArray *warnings);

/* The warnings that hold, with one that says what the filters leave out. */
GPtrArray *analysis_warnings(const struct analysis *analysis);
