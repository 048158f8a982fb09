/* Lets a perf.data file stand where an experiment does. Its records become ordinary streams, which
 * are kept in memory. */
#pragma once

#include "analyzer/input/experiment.h"

/* `path_map`, which may be NULL, helps to find the binaries that stack copies are walked with. */
struct experiment *perf_data_open(const char *path, const GPtrArray *path_map, GError **error);
