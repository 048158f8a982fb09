/* Finds the variables that a language's virtual machine exports for debuggers. */
#pragma once

#include "collector/wall/watched_image.h"

/* The addresses of the symbols that start with `prefix`, by their names, in the first of the
 * language's files that has any. NULL if there are none. The caller owns the table. */
GHashTable *exports_of(struct watched_image *image, enum language language, const char *prefix);

/* 0 if there is none. */
static inline uint64_t export_address(void *exports, const char *name)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(exports, name));
}
