/* The Java methods that the experiments name, as functions of one load object without code.
 *
 * Methods of one name, parameters and source file are one function, in whichever process they ran.
 * Facts that make no sense are passed over. Nothing changes after java_names_read, so threads may
 * share it. */
#pragma once

#include "analyzer/features/java/java_waits.h"

struct java_function {
    char *name;       /* package.Class.method, a stub's name, or "new " and a type */
    char *parameters; /* such as "int, String[]"; NULL if they were not recorded */
    struct load_object *object;
    const struct source_file *file; /* NULL if unknown */
    bool is_glue; /* made by the JVM for a lambda or a method handle; in no source */
    enum java_hint hint;
};

/* A method, a stub or an allocated type of one process image. */
struct java_method {
    const struct java_function *function;
    struct cursor lines;
};

extern const struct feature java_feature;

/* The feature's state: NULL if no process ran Java. Else adds its load objects to the catalog. */
void *java_names_read(struct catalog *catalog);
void java_names_free(void *names);

/* NULL if the image has no such fact. */
const struct java_method *java_method_numbered(const struct image *image, uint32_t number);

/* Whether only its blocked stacks have Java frames, as when it was sampled from outside. */
bool java_was_only_watched(const struct image *image);

/* The line of a word's position, or 0. */
uint32_t java_method_line(const struct java_method *method, uint32_t position);
