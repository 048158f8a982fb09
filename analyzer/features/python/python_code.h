/* Tells what the machine code in a Python process is for. It needs no symbols but the exported
 * ones, since Debian's interpreter has no others. */
#pragma once

#include "analyzer/features/python/python_names.h"
#include "analyzer/load/sites.h"

enum code_role {
    CODE_NATIVE,
    CODE_GENERATED,
    CODE_C_LIBRARY,
    CODE_THREAD_WAIT, /* the C library's; the interpreter calls these only for its global lock */
    /* The rest are in the interpreter's file. */
    CODE_EMBEDDER, /* the program that Python was linked into */
    CODE_INTERPRETER,
    CODE_COLLECTOR, /* on the stack throughout each garbage collection, and never otherwise */
};

/* It remembers the collector's functions in each interpreter. */
GHashTable *python_code_new(void);

/* Needs the resolver's mutex. */
enum code_role python_code_role(GHashTable *code, const struct python_image *image,
                                const struct site *site);
