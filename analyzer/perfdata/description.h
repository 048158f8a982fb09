/* Completes the manifest of a perf.data file that has been read: its machine, its events' totals as
 * perf counts them, and how far its stacks can be trusted. */
#pragma once

#include "analyzer/perfdata/recording.h"

void describe_recording(const char *path, struct recording *recording,
                        struct transcriber *transcriber);
