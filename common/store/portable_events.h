/* The events that have one name on every machine, and what any event's name tells. */
#pragma once

#include "common/store/manifest.h"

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

/* By its name or an alias, in any case; or NULL. */
const struct portable_event *portable_event_named(const char *name);

/* Nothing says what a CPU's own event counts, but the vendors' names do. */
enum cause cause_in_event_name(const char *name);

/* The event, whichever kind of core it is for. NULL if it is none of them. */
const struct portable_event *portable_event_on_any_core(const struct perf_event_attr *attr);

/* Intel's precise sampling (PEBS) takes any event. But for most, older cores then write no record,
 * and newer ones name a bystander. This says whether a record holds the guilty instruction. */
bool intel_event_is_precise(const struct perf_event_attr *attr);

/* What its code says about the cause, which is CAUSE_OTHER for most. */
enum cause intel_event_cause(const struct perf_event_attr *attr);
