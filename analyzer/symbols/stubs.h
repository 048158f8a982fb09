/* The procedure linkage tables, whose stubs have no symbols. */
#pragma once

#include "analyzer/symbols/ranges.h"
#include "common/elf/imports.h"

/* Adds a range for each table, for find_stub. */
void add_stub_tables(const struct elf_file *file, GArray *ranges);

struct stub {
    uint64_t start, end; /* both 0 if there is none */
    uint64_t slot;       /* that it jumps through, or 0 for the loader's own stubs */
};

/* The stub of that table that holds `address`. */
struct stub find_stub(const struct elf_file *file, const struct range *table, uint64_t address);
