/* Turns an event's name into its encoding. Whether this machine can count it is another matter. */
#pragma once

#include "collector/plan/machine.h"
#include "common/store/portable_events.h"

enum { HIGHEST_PRECISION = 3, PRECISION_UNSAID = -1, PRECISION_UTMOST = -2 /* perf's :P */ };

#define ONLY_USER_MODE "only user mode is sampled; drop the modifier"
#define PERIOD_AFTER_COMMA "a period follows a comma, as in cycles,100000"
#define LOADS_EVENT "mem-loads"
#define STORES_EVENT "mem-stores"

typedef struct event_encoding {
    char *name; /* the metric's */
    enum cause cause;
    struct perf_event_attr attr; /* only what selects the event */
    /* If set, `attr` is only one PMU's: each core type that has this name encodes it by itself. */
    char *sysfs_name;
    int precision;           /* the precise_ip that was asked for, or one of the two above */
    bool is_known_imprecise; /* to libpfm4 */
} event;

/* Takes a portable name, a raw code, a libpfm4 name, or a name or PMU/TERMS/ from sysfs; each with
 * perf's modifiers for precision. */
bool event_encode(const struct machine *machine, const char *name, struct event_encoding *encoded,
                  GError **error);
void event_clear(struct event_encoding *encoded);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(event, event_clear)

/* Whether it is LOADS_EVENT or STORES_EVENT, whose `attr` is not set. */
static inline bool event_is_memory_access(const struct event_encoding *encoded)
{
    return !g_strcmp0(encoded->sysfs_name, LOADS_EVENT) ||
           !g_strcmp0(encoded->sysfs_name, STORES_EVENT);
}
