/* Turns an event's name into its encoding. Whether this machine can count it is another matter. */
#pragma once

#include "common/portable_events.h"

typedef struct event {
    char *name; /* the metric's */
    enum cause cause;
    struct perf_event_attr
        attr; /* only what selects the event, and any precise_ip that was asked */
} event;

/* Takes a portable name, a raw code or a libpfm4 name. */
bool event_encode(const char *name, struct event *encoded, GError **error);
void event_clear(struct event *encoded);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(event, event_clear)

/* Visits the events that libpfm4 knows for this CPU. `masks` may be "". */
typedef void cpu_event_visitor(const char *name, const char *masks, const char *description,
                               void *context);
void events_visit_cpu(cpu_event_visitor *visit, void *context);
