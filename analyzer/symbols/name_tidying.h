/* A demangled name as a programmer would write it. The caller frees each result. */
#pragma once

char *name_without_return_type(const char *name);

/* Also without ABI tags, the standard library's inline namespaces and its default template
 * arguments; with "std::string" and its kin for what they stand for; and with "main::{lambda#1}"
 * for a lambda's call operator, however the compiler spelt that. */
char *name_tidied(const char *name);
