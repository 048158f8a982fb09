/* Fits a set of hardware events on the counters together. */
#pragma once

#include "collector/plan/machine.h"
#include "common/store/manifest.h"

/* Lowers precisions that nobody asked for, so that all the sources have counters at once. False if
 * they must still take turns. */
bool fit_counters(const struct machine *machine, struct source_settings *sources, uint32_t count);

/* What the PCs of that metric's samples are, unless a sample is flagged as exact. */
enum precision precision_of_metric(const struct source_settings *sources, uint32_t count,
                                   uint32_t metric);
