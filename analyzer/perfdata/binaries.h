/* Finds the files that a perf.data file names. One that may differ from the recorded one is never
 * used. */
#pragma once

#include "analyzer/perfdata/recording.h"

/* `context` is the struct recording. */
mapped_file_opener open_recorded_binary;
