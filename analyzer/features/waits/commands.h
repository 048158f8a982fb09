/* The reports on what -s and -i record. */
#pragma once

#include "analyzer/analysis/command.h"

command_function report_locks, report_files;

/* Their first rows, for the default report. */
void preview_locks(struct analysis *analysis);
void preview_files(struct analysis *analysis);
