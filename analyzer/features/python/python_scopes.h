/* Works out qualified names from Python's source text, for the versions that do not keep them. */
#pragma once

#include <glib.h>

/* For each line, what comes before the name of a function that begins there: "", "Table." or
 * "Table.order.<locals>.". A lambda's scope is left out, and so is that of a one-line function. */
GPtrArray *python_scopes(const GPtrArray *lines);
