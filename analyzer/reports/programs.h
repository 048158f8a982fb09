/* The total by program, over all the processes that ran it. */
#pragma once

#include "analyzer/analysis/printing.h"

/* Whether the sort metric is spread over several programs, as in a build. Those of a comparison
 * are builds of one program. */
bool has_many_programs(const struct analysis *analysis);

void print_programs(const struct analysis *analysis, size_t text_limit);

/* The name of the one that the user has built and `hottest` is in, or else of the costliest; NULL
 * if -process_select does not take that name. `hottest` may be NULL. The caller frees it. */
char *program_to_select(const struct analysis *analysis, const struct frame *hottest);
