/* Writes the manifest: what is about to be run, where, and with which settings. */
#pragma once

#include "collector/plan/plan.h"

bool description_write(const struct options *asked, const struct plan *made,
                       const char *experiment_path, GError **error);
