/* A WHERE (common/base/where.h), resolved against the load objects as they come and go. collect has
 * checked its syntax, and warns at the end of each name that matched in no process. */
#pragma once

#include "collector/tracer/objects.h"

/* Call from a mode's `start`. `option` names the tracer_option that holds the text. It lasts for
 * ever. NULL if the option is absent or empty. */
const struct selection *selection_create(const char *option);

/* Whether it has items that can select data, which are data: and ranges. */
bool selection_has_data(const struct selection *selection);
bool selection_has_callees(const struct selection *selection);

/* Whether the instruction is in a FUNCTION, a FUNCTION+, an object: or a range. For callees, see
 * is_in_selected_call in stack.h. The answer holds for as long as the code is mapped. */
bool selection_holds_code(const struct selection *selection, Addr address);

/* Whether it is in a FUNCTION+ itself. */
bool selection_holds_caller(const struct selection *selection, Addr address);

/* Whether any of the bytes is in a data: or a range. A binary search, fit for run time. */
bool selection_holds_data(const struct selection *selection, Addr address, size_t size);

/* For the core. */
void selections_add_object(const struct object *object);
void selections_remove_object(const struct object *object);

/* An IFUNC's name stands for the function that its resolver returns, too. */
void selections_add_implementation(Addr resolver, Addr implementation);
