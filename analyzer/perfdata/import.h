/* Lets a perf.data file stand where an experiment does. Its records become ordinary streams, which
 * are kept in memory. */
#pragma once

#include "analyzer/input/experiment.h"

struct experiment *perf_data_open(const char *path, GError **error);
