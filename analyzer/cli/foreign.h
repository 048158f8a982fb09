/* The commands of gprofng that the analyzer lacks. */
#pragma once

#include "common/host/error.h"

/* If `name` is one of them, sets *error to say so, and what to use instead. */
bool explain_foreign_command(const char *name, GError **error);
