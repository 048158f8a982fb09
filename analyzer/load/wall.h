/* Puts together the metric wall, which is each thread's life.
 *
 * Its parts are the samples of CPU time, the watcher's samples of waits, the waits that -s and -i
 * have measured, and what the threads' clocks show beyond all those. wall-blocked is the part in
 * which a thread was blocked, and not idle. */
#pragma once

#include "analyzer/load/profile.h"
#include "analyzer/load/standings.h"

/* The column of wall, within a side, if the process has it and `column` is CPU time; else
 * COLUMN_SAMPLES. */
static inline uint32_t wall_column_for(const struct process *process, uint32_t column)
{
    const struct catalog *catalog = process->catalog;
    const enum meaning meaning = catalog->columns[column].meaning;
    const uint32_t wall = catalog->column_of[MEANS_WALL];
    return (meaning == MEANS_USER_TIME || meaning == MEANS_SYSTEM_TIME) &&
                   process->columns >> wall & 1
               ? wall
               : COLUMN_SAMPLES;
}

/* Whether the process has wall, and `column` is of waits that -s or -i has measured. */
static inline bool wall_takes_waits_of(const struct process *process, uint32_t column)
{
    const struct metric_traits *traits = process->catalog->columns[column].traits;
    const uint32_t wall = process->catalog->column_of[MEANS_WALL];
    return traits && traits->lasts && wall && column != wall && process->columns >> wall & 1;
}

/* The site that such a sample's stack ends in, or SITE_TOTAL. `leaf` is its innermost. */
uint32_t wall_cause(struct resolver *resolver, uint64_t detail, uint32_t leaf, bool is_measured);

/* Adds what no sample explains to the tree, and to the totals of threads and processes. */
void wall_add_rest(struct profile *profile, const struct selection *selection);
