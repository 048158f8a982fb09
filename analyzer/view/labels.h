/* What text calls a function, and what tells it from others that could be taken for it: its
 * namesakes, those whose names are shortened alike, and those that share its code.
 *
 * A label is "NAME [with ARGUMENT; ...] (QUALIFIER) (or ALIAS)", where all but the name are there
 * only if they are needed. Functions with different names never have the same label. */
#pragma once

#include "analyzer/view/view.h"

/* Sets each function's `brief_name`, `qualifier`, `label` and `export_name`. */
void label_functions(struct view *view, enum name_style style);

/* Whether text may show it so, in any style and any view, and beside whichever other functions. */
bool function_is_shown_as(const struct function *function, const char *text);

/* The same for a name of which only the end, after some "::", is given. */
bool function_ends_as(const struct function *function, const char *text);

/* Adds a name, as stored, to the function's aliases unless it is known already. */
void function_add_alias(struct function *function, const char *symbol);

/* All of them, with " | " between; NULL if it has none. The caller frees it. */
char *function_aliases(const struct function *function);
