/* Finds a global variable, for watch:SYMBOL, in a program or the libraries that it starts with. */
#pragma once

#include "common/host/error.h"

#include <stdint.h>

struct variable {
    uint64_t device, inode; /* of its file */
    uint64_t address, size; /* as the file has them */
};

/* `name` is a symbol's, or a C++ variable's with its namespaces. */
bool variable_find(const char *program, const char *name, struct variable *found, GError **error);
