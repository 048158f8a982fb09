/* The reports on waits: those in wall, and those that -s and -i record. */
#pragma once

#include "analyzer/analysis/command.h"

checked_report report_blocked, report_locks, report_files;
extern const struct gatherer locks_gatherer, files_gatherer;

/* The top of -blocked, if that has a noticeable part of the time. */
void preview_blocked(const struct analysis *analysis);
