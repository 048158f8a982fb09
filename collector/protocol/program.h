/* Looks at a program before it is run. Never allocates; safe after vfork. */
#pragma once

#include "common/format/format.h"

#include <stdbool.h>

/* Searches `search_path` (or the default, if NULL) as execvp would. Returns 0, or ENOENT or EACCES
 * for why nothing there can be run. */
int program_find(const char *name, const char *search_path, char *path, size_t capacity);

struct program_facts {
    enum obstacle obstacle; /* that would keep the loader from preloading the runtime */
    bool is_go;             /* whose threads and stacks the runtime would not understand */
    bool is_not_run;        /* the loader is only asked about it, as by ldd */
};

/* Follows #! lines, and a loader that is run by name. A file that cannot be run at all has no
 * obstacle: the exec itself reports that. `arguments` and `environment` may be NULL. */
struct program_facts program_examine(const char *path, char *const arguments[],
                                     char *const environment[]);

/* Whether it also rules out sampling from outside. */
static inline bool obstacle_is_final(enum obstacle obstacle)
{
    return obstacle == OBSTACLE_PRIVILEGED || obstacle == OBSTACLE_FOREIGN ||
           obstacle == OBSTACLE_UNREADABLE;
}
