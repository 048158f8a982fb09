/* Finds a function from as little of its name as a user cares to type. */
#pragma once

#include "analyzer/view/view.h"

/* The functions that `name` means: those of exactly that name, else the one name that contains it.
 * NULL, with the choices or a suggestion, if there is none or it is ambiguous. */
GPtrArray *find_functions(const struct view *view, const char *name, GError **error);
