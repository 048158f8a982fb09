/* The words for the runtime's notes and obstacles, which collect and the analyzer both show. */
#pragma once

#include "common/format/format.h"

/* A warning that names the cause and the way out. `error` may be 0. The caller frees it. */
char *note_text(enum note note, int error);

/* Completes "PROGRAM cannot be profiled: ...". */
const char *obstacle_text(uint64_t obstacle);

/* Follows the name of a hardware metric. */
#define SILENT_COUNTER_TEXT                                                                      \
    "has no samples: no thread caused a whole period of it, or this machine does not count it; " \
    "give a shorter period, or try the counters with 'collect --self-check'"
