/* Names with less in their brackets. A function's own name and its scope always stay. The caller
 * frees each result. */
#pragma once

#include <glib.h>

/* Keeps `levels` of template arguments and parameters, and writes "..." for those inside. */
char *name_with_levels(const char *name, unsigned levels);

/* Of a tidied name, only the scope and the function's own name: "std::vector::push_back". Rust's
 * "<Vec<T> as Drop>::drop" becomes "Vec::drop". */
char *name_without_arguments(const char *name);

/* Adds to `set`, which frees its keys, what could tell the name from others that are shortened
 * alike: each argument at any depth, each list of them and each Rust trait, with "..." in their own
 * brackets. */
void name_list_arguments(const char *name, GHashTable *set);
