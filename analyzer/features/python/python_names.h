/* The Python functions and interpreters that the experiments name.
 *
 * Facts that make no sense are passed over. Loader threads may share what has been read. */
#pragma once

#include "analyzer/load/source_objects.h"

/* Functions of one name, first line and version of a file are one, in whichever process they ran.
 */
struct python_function {
    const struct source_object *source;
    const char *name;
    uint32_t first_line;
    bool is_qualified; /* its name has those of the classes and functions around it */
};

/* What one process image has recorded. */
struct python_image {
    GHashTable *functions;       /* by number */
    GPtrArray *interpreters;     /* their load objects; there are several only after a dlclose */
    bool describes_only_blocked; /* its other samples are of machine code alone */
};

extern const struct feature python_feature;

/* The feature's state: NULL if no process ran Python. Adds source objects to the catalog. */
void *python_names_read(struct catalog *catalog);
void python_names_free(void *names);

/* For an image that has Python's facts. */
const struct python_image *python_image_of(const struct image *image);

/* Of a stream that has Python's facts. False if only collect has found the interpreter. */
bool python_describes_running_threads(const struct stream_index *stream);

/* Such as "Table.order". The caller frees it. Not for concurrent use. */
char *python_function_name(const struct python_function *function);

/* Of an interpreter's load object: false if it is a program that Python was linked into. */
bool is_plain_interpreter(const struct load_object *object);

/* Whether it is a program that only starts a shared libpython. */
bool is_python_launcher(const struct load_object *object);
