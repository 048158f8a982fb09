/* The reports on what -s and -i record. */
#pragma once

#include "analyzer/analysis/command.h"

checked_report report_locks, report_files;
extern const struct gatherer locks_gatherer, files_gatherer;
