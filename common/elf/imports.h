/* The functions that a file calls by name. */
#pragma once

#include "common/elf/elf_file.h"

/* A slot of the global offset table is filled by name, or by what `resolver` returns. */
typedef void import_visitor(uint64_t slot, const char *name, uint64_t resolver, void *context);
void visit_imports(const struct elf_file *file, import_visitor *visit, void *context);
