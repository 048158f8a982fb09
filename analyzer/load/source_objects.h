/* Source files as load objects, for a language that runs them as they are, such as Python.
 *
 * One version of one file is one object, in whichever process or experiment it ran. So an edited
 * script is archived, compared and merged as a rebuilt library is. */
#pragma once

#include "analyzer/load/catalog.h"

/* Frames to which every language's rule gives the same name, by which findings know them. */
#define COLLECTION_NAME "<Garbage-collection>"
#define COMPILATION_NAME "<Compilation>"

struct source_object {
    struct file_identity identity;
    struct source_file file;
    struct load_object *object; /* the catalog's */
};

/* It is a feature's, and must outlive the catalog's objects, as a feature's state does. */
GHashTable *source_objects_new(void);

/* Adds the object to the catalog if it is new, so call it while the feature opens. `size` and
 * `modified` are both 0 if unknown. The path need not be a file's: "<string>" will do. */
const struct source_object *source_object_for(GHashTable *known, struct catalog *catalog,
                                              const struct image *image, const char *path,
                                              uint64_t size, uint64_t modified);
