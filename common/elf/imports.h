/* The functions that a file calls by name, and those that others can call in it. */
#pragma once

#include "common/elf/elf_file.h"

/* A slot of the global offset table is filled by name, or by what `resolver` returns. */
typedef void import_visitor(uint64_t slot, const char *name, uint64_t resolver, void *context);
void visit_imports(const struct elf_file *file, import_visitor *visit, void *context);

/* Both, for looking up. They are read when first asked for. Zero is a new one. */
struct links {
    GHashTable *imports, *exports;
};

void links_clear(struct links *links);

/* The name that fills the slot, or NULL. */
const char *links_import(struct links *links, const struct elf_file *file, uint64_t slot);

/* The address of the function of that name, or 0. If `*is_chooser`, that is the code which chooses
 * the function at run time. */
uint64_t links_export(struct links *links, const struct elf_file *file, const char *name,
                      bool *is_chooser);
