/* Decides which metric each of a recording's events feeds, and what its PCs mean. */
#pragma once

#include "analyzer/perfdata/recording.h"

/* Plans `sampled`, and all the other events if there is room for them. Call it late: a pipe names
 * its events and its machine only after it has described the events. */
void plan_metrics(struct recording *recording, struct transcriber *transcriber,
                  struct recorded_event *sampled);

/* As stored, or else as perf would make it up. The caller frees it. */
char *recorded_event_name(const struct recorded_event *event);
