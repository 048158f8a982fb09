#include "analyzer/symbols/path_map.h"

#include <stdbool.h>
#include <string.h>

/* What follows the folder, if `path` is in it or is it; else NULL. */
static const char *rest_after(const char *path, const char *folder)
{
    if (strcmp(folder, ".") == 0)
        return g_path_is_absolute(path) ? NULL : path;
    size_t length = strlen(folder);
    while (length && folder[length - 1] == '/')
        length--;
    return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/')
               ? path + length
               : NULL;
}

GStrv path_map_apply(const GPtrArray *map, const char *path)
{
    GPtrArray *paths = g_ptr_array_new();
    for (guint i = map ? map->len : 0; i; i -= 2) {
        const char *rest = rest_after(path, map->pdata[i - 2]);
        g_autofree char *moved = rest ? g_build_filename(map->pdata[i - 1], rest, NULL) : NULL;
        if (moved)
            g_ptr_array_add(paths, g_canonicalize_filename(moved, NULL));
    }
    g_ptr_array_add(paths, g_strdup(path));
    g_ptr_array_add(paths, NULL);
    return (GStrv)g_ptr_array_free(paths, false);
}
