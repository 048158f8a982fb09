/* WHERE: a comma-separated list of FUNCTION, FUNCTION+, object:NAME, data:NAME and 0xA-0xB.
 *
 * collect, the Valgrind tool and the analyzer all read it here, so this needs no C library and
 * allocates nothing. A comma inside <> or () belongs to a C++ name. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum where_kind {
    WHERE_FUNCTION,
    WHERE_CALLEES, /* FUNCTION+ */
    WHERE_OBJECT,
    WHERE_DATA,
    WHERE_RANGE,
};

/* Its strings point into the list, and are not terminated. */
struct where_item {
    enum where_kind kind;
    const char *text, *name; /* the whole item; and without its prefix or plus sign */
    size_t text_length, name_length;
    uint64_t first, last; /* of a range; both are in it */
    const char *problem;  /* what is wrong with it and what to give instead, or NULL */
};

/* Takes the next item and moves *list past it, to NULL after the last. False if *list is NULL. An
 * empty list is one empty item, which is a problem. */
bool where_next(const char **list, struct where_item *item);

/* Whether every item is well formed. If not, *bad is the first that is not. */
bool where_check(const char *list, struct where_item *bad);

/* Whether the item names this function or variable, given as in the file or demangled. The item may
 * leave out a return type, parameters, template arguments, @VERSION, and a compiler's suffix such
 * as .cold or .constprop.0. */
bool where_names_symbol(const struct where_item *item, const char *name);

/* Whether it names this load object: by its path, its base name, or that up to a dot or a dash, so
 * that libc and libc.so name /lib/libc.so.6. */
bool where_names_object(const struct where_item *item, const char *path);
