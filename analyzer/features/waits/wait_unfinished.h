/* The waits that were in progress when their process ended or was last seen, who they waited for,
 * and which of them are deadlocks. */
#pragma once

#include "analyzer/features/waits/wait_tally.h"

/* Those of the tally's family. Text has no such table if there are none. */
void print_unfinished(const struct analysis *analysis, const struct wait_tally *tally);

/* Adds the overview's lines about them, if waits were recorded. */
void describe_unfinished(const struct analysis *analysis, struct report_facts *facts);
