#include "analyzer/load/meaning.h"

#include "common/format/format.h"
#include "common/format/heap_format.h"
#include "common/format/wall_format.h"

#include <glib.h>

enum meaning meaning_of(const char *name)
{
    static const struct {
        const char *name;
        enum meaning meaning;
    } known[] = {{"user", MEANS_USER_TIME},
                 {"system", MEANS_SYSTEM_TIME},
                 {"cycles", MEANS_CYCLES},
                 {"instructions", MEANS_INSTRUCTIONS},
                 {"page-faults", MEANS_FAULTS},
                 {"minor-faults", MEANS_MINOR_FAULTS},
                 {"major-faults", MEANS_MAJOR_FAULTS},
                 {"calls", MEANS_CALLS},
                 {WALL_NAME, MEANS_WALL},
                 {WALL_BLOCKED_NAME, MEANS_WALL_BLOCKED},
                 {JAVA_BYTES_NAME, MEANS_JAVA_BYTES},
                 {JAVA_COUNT_NAME, MEANS_JAVA_OBJECTS},
                 {"bytes-read", MEANS_BYTES},
                 {"bytes-written", MEANS_BYTES}};
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (strcmp(name, known[i].name) == 0)
            return known[i].meaning;
    /* Each processor has its own names for misses. */
    return g_str_has_prefix(name, WATCH_PREFIX) ? MEANS_WATCHED_ACCESSES
           : strcasestr(name, "miss")           ? MEANS_MISSES
                                                : MEANS_OTHER;
}
