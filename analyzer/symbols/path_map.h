/* Where files have moved to since the recording, as the user says with -pathmap. */
#pragma once

#include <glib.h>

/* `map` holds strings: an old folder, its new name, and so on. Gives `path` under each new name
 * that applies, the latest first, and then as it is. The caller frees the list with g_strfreev. */
GStrv path_map_apply(const GPtrArray *map, const char *path);
