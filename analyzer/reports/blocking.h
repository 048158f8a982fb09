/* What -threads and the overview say about the time in which threads did not run. */
#pragma once

#include "analyzer/analysis/printing.h"
#include "analyzer/load/thread_times.h"

#define TIME_FIELDS                                                                         \
    "elapsed", "running", "waiting_for_cpu", "blocked", "blocked_in_sync", "blocked_in_io", \
        "unexplained", "timing"

enum { TIME_CELLS = 8 };

/* Fills a cell for each of TIME_FIELDS; what is not known is null. */
void blocking_cells(const struct analysis *analysis, const struct thread_totals *thread,
                    const struct thread_times *times, struct cell cells[TIME_CELLS]);

/* Whether the process's samples, as recorded and selected, span all its life. */
bool blocking_spans_life(const struct analysis *analysis, const struct process *process);

/* Adds all threads' sums and, if the program was mostly blocked, a hint. */
void blocking_describe(const struct analysis *analysis, struct report_facts *facts);
