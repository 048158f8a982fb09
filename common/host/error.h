/* Errors and messages of the two commands.
 *
 * A function that can fail takes a trailing GError **, and leaves its results untouched on failure.
 * A message names the cause and the way out, and has no final full stop. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum failure {
    FAILURE_INPUT, /* a file or the machine is not as it must be */
    FAILURE_USAGE, /* the user asked for something that cannot be meant */
};

/* Sets *error and returns false. */
bool fail(GError **error, enum failure kind, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Writes "PROGRAM: message" and a line end to standard error, made safe for a terminal. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);
