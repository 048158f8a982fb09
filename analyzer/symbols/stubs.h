/* The procedure linkage tables, whose stubs have no symbols, and the imports that name them. */
#pragma once

#include "common/elf_file.h"

/* A slot of the global offset table is filled by name, or by what `resolver` returns. */
typedef void import_visitor(uint64_t slot, const char *name, uint64_t resolver, void *context);
void visit_imports(const struct elf_file *file, import_visitor *visit, void *context);

/* `slot` is the one that the stub jumps through, or 0 for the loader's own stubs. */
typedef void stub_visitor(uint64_t start, uint64_t end, uint64_t slot, void *context);
void visit_stubs(const struct elf_file *file, stub_visitor *visit, void *context);
