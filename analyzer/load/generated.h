/* Gives each process image the code that it generated, as one more load object. */
#pragma once

#include "analyzer/load/catalog.h"
#include "analyzer/symbols/jit_table.h"

/* Seals the table and takes it over. */
void image_adopt_code(struct catalog *catalog, struct image *image, struct jit_table *table);

/* Does so with the image's jitdump files, if it has any and recorded no code by itself. */
void image_read_jit_dumps(struct catalog *catalog, struct image *image);

/* The path that a script's name stands for, which may be a URL. It leaves out a URL's data or
 * query, which may be source text or a secret. The caller frees it. */
char *script_path(const char *name);
