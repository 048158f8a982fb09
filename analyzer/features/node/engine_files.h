/* The files that make up node itself. */
#pragma once

#include "analyzer/load/catalog.h"

/* Marks them as no code of the user's, and names V8's builtins in case its file is stripped. Gives
 * that file, or NULL. The image's generated code must have been described. */
struct load_object *engine_files_mark(const struct image *image);

/* The size of each bytecode, for each of the three widths of its operands; or NULL. */
GBytes *engine_bytecode_sizes(struct load_object *engine);
