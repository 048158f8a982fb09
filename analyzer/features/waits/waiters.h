/* Says who waited. The caller frees each string. A set holds the profile's struct thread_totals. */
#pragma once

#include "analyzer/analysis/printing.h"

/* "thread 1:2 (worker)". A process's main thread goes by its title, if it has one. */
char *told_thread(const struct analysis *analysis, const struct thread_totals *thread);

/* "1:2,3:1", as -thread_select takes them. */
char *listed_threads(GHashTable *threads);

/* One or two by name, and more as "8 threads" or "8 processes (nginx: worker process)". */
char *told_threads(const struct analysis *analysis, GHashTable *threads);
