/* What a source has counted after its last sample, as its thread ends. */
#pragma once

#include "collector/runtime/source.h"

/* Fills in `final` for those of the calling thread's hardware sources that have no descriptor. It
 * takes a brief sleep. The time enabled may be old, for another type of core than the present. */
void sources_take_final_readings(struct source *sources, uint32_t count);

/* The same for another thread's, as the process exits. It may fail for a thread that is running. */
void sources_take_others_readings(struct source *sources, uint32_t count);

/* What was counted since the last sample, where no random first period stands for that. Without a
 * `reading` it is an estimate, which is nothing before the first sample. */
uint64_t source_rest(const struct source *source, const struct counter_reading *reading);
