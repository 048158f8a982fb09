/* Finds the functions that the compiler has written for the user's types: C++'s implicit
 * constructors, destructors and assignments, and what Rust derives. Their lines are those of the
 * type, where there is nothing to change, so they do not count as the user's own. */
#pragma once

#include "analyzer/view/view.h"

/* Lowers their `origin`. It needs the functions' brief names, and leaves alone any whose source is
 * not at hand. */
void disown_implicit_functions(struct view *view);
