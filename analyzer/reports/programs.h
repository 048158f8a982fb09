/* The total by program, over all the processes that ran it. */
#pragma once

#include "analyzer/analysis/printing.h"

/* Whether the sort metric is spread over several programs, as in a build. */
bool has_many_programs(const struct analysis *analysis);

void print_programs(const struct analysis *analysis, size_t text_limit);

/* The name of the one with the most of the sort metric, if -process_select takes that name; else
 * NULL. The caller frees it. */
char *costliest_program(const struct analysis *analysis);
