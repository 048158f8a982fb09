/* Writes what a perf.data file was turned into as an experiment, with every sample. */
#pragma once

#include "analyzer/input/experiment.h"

/* `path` is an empty experiment's folder. The archive is left to the caller. */
bool conversion_write(const struct experiment *imported, const char *path, GError **error);
