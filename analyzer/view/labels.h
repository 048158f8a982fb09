/* What tells a function from others that could be taken for it: its namesakes, and the functions
 * that share its code. */
#pragma once

#include "analyzer/view/view.h"

/* Sets each function's `qualifier`, `label` and `export_name`. */
void label_functions(struct view *view, enum name_style style);

/* Adds a name, as stored, to the function's aliases unless it is known already. */
void function_add_alias(struct function *function, const char *symbol);

/* All of them, with " | " between; NULL if it has none. The caller frees it. */
char *function_aliases(const struct function *function);
