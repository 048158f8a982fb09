/* The names by which programmers know the C library's functions. It has a variant of memcpy for
 * each kind of CPU, and calls its own functions under reserved names. */
#pragma once

#include "analyzer/symbols/load_object.h"

/* "strlen" for "__strlen_avx2", and "write" for "__GI___libc_write". NULL for any other name, and
 * for a function that is neither in the system's C library nor in a static copy of it. The caller
 * frees the result. */
char *libc_public_name(struct load_object *object, const char *name);

/* Whether the variant serves as both memcpy and memmove. Its public name is then memcpy. */
bool libc_is_also_memmove(const char *name);
