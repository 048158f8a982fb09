/* A CPU's own events, under the vendor's names, as libpfm4 knows them. */
#pragma once

#include "collector/plan/events.h"

enum cpu_event_search { CPU_EVENT_FOUND, CPU_EVENT_UNKNOWN, CPU_EVENT_BAD /* sets the error */ };

enum cpu_event_search cpu_event_encode(const char *name, struct event_encoding *encoded,
                                       GError **error);

/* `masks` may be "". */
typedef void cpu_event_visitor(const char *name, const char *masks, const char *description,
                               void *context);
void cpu_events_visit(cpu_event_visitor *visit, void *context);

/* What libpfm4 calls this CPU. NULL if it has no table for it, as when it is older than the CPU. */
const char *cpu_events_table(void);

/* A format, for the name of a PMU. */
#define LIBPFM_TOO_OLD                                                                         \
    "libpfm4 has no table for this CPU, which is probably newer than it. Upgrade libpfm4, or " \
    "give an event by its code, as in %s/event=0xd1,umask=0x20/"
