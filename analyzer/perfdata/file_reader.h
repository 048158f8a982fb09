/* The layout of a perf.data file, of a pipe, and of the folder that perf record --threads writes.
 */
#pragma once

#include "analyzer/perfdata/recording.h"

/* Whether `path` is to be read as perf's, and not as an experiment. */
bool is_perf_data(const char *path);

/* Fails only if it yields nothing. Otherwise the recording says what was left out. */
bool perf_file_read(const char *path, struct recording *recording, struct transcriber *transcriber,
                    GError **error);
