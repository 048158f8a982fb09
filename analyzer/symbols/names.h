/* From symbols to the names that programmers wrote. The caller frees each result. */
#pragma once

/* C++, Rust, D and OCaml; any other name comes back as it is, and so does one that would be
 * enormous. A symbol version is dropped. */
char *demangle(const char *symbol);

/* The symbol without the suffixes that mark a compiler's copy or part of a function. */
char *without_clone_suffix(const char *symbol);

/* The same, but with the suffix that sets a static function apart from its namesakes. */
char *with_private_suffix(const char *symbol);

enum name_style {
    NAMES_FITTED, /* a long name loses its template arguments and parameters, innermost first */
    NAMES_SHORT,  /* every name does */
    NAMES_LONG,
    NAMES_MANGLED,
};

enum { MOST_NAME_LEVELS = 2 }; /* of brackets, in a name that has lost any */

/* For the first two styles; the others keep it whole. */
char *name_shortened(const char *name, enum name_style style);

/* The first two styles also tidy it, as in name_tidying.h. `symbol` may be NULL. */
char *name_in_style(const char *name, const char *symbol, enum name_style style);
