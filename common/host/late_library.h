/* A library that few runs need, loaded when one does: linking it would slow every start. */
#pragma once

#include "common/host/error.h"

/* NULL, with a message that says what it was wanted for, if it is not installed. */
void *late_library_open(const char *soname, const char *purpose, GError **error);

/* The function, typed as its header declares it. */
#define LATE(library, function) ((__typeof__(function) *)late_symbol(library, #function))
void *late_symbol(void *library, const char *name);
