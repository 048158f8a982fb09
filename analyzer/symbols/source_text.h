/* The text of a source file, from the archive if it is there, and whether it is the text that the
 * object was built from. */
#pragma once

#include "analyzer/symbols/load_object.h"

typedef struct source_text {
    GPtrArray *lines; /* without their line ends; line 1 is element 0 */
    bool has_changed; /* since the build: by the compiler's checksum, or else by its time */
} source_text;

/* NULL if the file is nowhere to be found. */
struct source_text *source_text_read(const struct load_object *object,
                                     const struct source_file *file);
void source_text_free(struct source_text *text);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(source_text, source_text_free)

/* Copies it to the archive unless it is there already. A file that is not found is no error.
 * Nor is one that the profiled processes may not have been able to read, which sets `was_withheld`.
 */
bool source_text_archive(const struct load_object *object, const struct source_file *file,
                         bool *was_withheld, GError **error);
