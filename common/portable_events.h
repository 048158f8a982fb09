/* The events that have one name on every machine, and what any event's name tells. */
#pragma once

#include "common/manifest.h"

#include <linux/perf_event.h>

struct portable_event {
    const char *name;
    const char *aliases; /* separated by spaces */
    uint32_t type;
    enum cause cause;
    uint64_t config;
    const char *description;
};

extern const struct portable_event portable_events[];
extern const size_t portable_event_count;

/* NULL if that event is none of them. */
const struct portable_event *portable_event_of(uint32_t type, uint64_t config);

/* Nothing says what a CPU's own event counts, but the vendors' names do. */
enum cause cause_in_event_name(const char *name);
