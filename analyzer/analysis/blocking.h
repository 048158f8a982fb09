/* What -threads, the overview and the findings say about the time in which threads did not run. */
#pragma once

#include "analyzer/analysis/printing.h"
#include "analyzer/load/thread_times.h"

#define TIME_FIELDS                                                                         \
    "elapsed", "running", "waiting_for_cpu", "blocked", "blocked_in_sync", "blocked_in_io", \
        "unexplained", "timing", "idle"

enum { TIME_CELLS = 9 };

/* Fills a cell for each of TIME_FIELDS; what is not known is null. */
void blocking_cells(const struct analysis *analysis, const struct thread_totals *thread,
                    const struct thread_times *times, struct cell cells[TIME_CELLS]);

/* Whether the process's samples, as recorded and selected, span all its life. */
bool blocking_spans_life(const struct analysis *analysis, const struct process *process);

enum { SHORTEST_JUDGED_RUN = 100000000 }; /* nanoseconds */

struct blockage {
    struct thread_times times; /* of all the selected threads */
    /* NULL unless the program was mostly blocked, and then the rest is zero. The caller frees it.
     */
    char *fact;
    double percent, nanoseconds;
    bool is_of_whole_program; /* and not only of the threads that did the work */
    const char *options;      /* of collect, that would show where; NULL if none is left to try */
};

/* Of one side. `times_of` is as from thread_times_of. */
struct blockage blockage_of(const struct analysis *analysis, GHashTable *times_of, uint32_t side);

/* Adds all threads' sums and, if the program was mostly blocked, a hint. */
void blocking_describe(const struct analysis *analysis, struct report_facts *facts);
