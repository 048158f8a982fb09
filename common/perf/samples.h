/* The transcriber's work on a sample record: its stack, its data and its branches. */
#pragma once

#include "common/perf/transcriber.h"

/* False if it is malformed. */
bool transcribe_sample(struct transcriber *transcriber, struct transcribed_event *event,
                       struct perf_record record);
