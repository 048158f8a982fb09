/* Looks at a program before it is run. Never allocates; safe after vfork. */
#pragma once

#include "common/format.h"

#include <stdbool.h>

/* Searches `search_path` (or the default, if NULL) as execvp would. Returns 0, or ENOENT or EACCES
 * for why nothing there can be run. */
int program_find(const char *name, const char *search_path, char *path, size_t capacity);

/* What would keep the loader from preloading the runtime, following #! lines. A file that cannot be
 * run at all has no obstacle: the exec itself reports that. */
enum obstacle program_obstacle(const char *path);
