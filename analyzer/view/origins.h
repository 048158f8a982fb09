/* Tells the user's own code from the system's and from dependencies, by source path, load object
 * and name. This is the only list of what is not the user's; analyzer(1) states it under OWN CODE.
 */
#pragma once

#include "analyzer/view/view.h"

/* Sets each function's `origin`, after its labels. `pattern` is the argument of -own, or NULL. */
void find_origins(struct view *view, const char *pattern);

/* An item of the pattern that matches none of the view's code, or NULL. The caller frees it. */
char *unmatched_own_item(const struct view *view, const char *pattern);

/* Whether a program or library belongs to the system or to a package manager. */
bool object_is_installed(const struct load_object *object);
