/* Finds a function from as little of its name as a user cares to type. */
#pragma once

#include "analyzer/view/view.h"

/* The functions that `name` means: those that are called or shown so, else those that it names in
 * part. They have one name, or are the instances of one template. NULL, with the choices or a
 * suggestion, if there is none or it is ambiguous. */
GPtrArray *find_functions(const struct view *view, const char *name, GError **error);

/* The briefest readable text for which find_functions gives that function of the view and, where
 * any text does, no other. It is not quoted for a shell. The caller frees it. */
char *function_argument(const struct view *view, const struct function *function);
