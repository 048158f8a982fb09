/* Uses a self-contained library without the dynamic loader, which allocates, takes locks and shows
 * the program what it has loaded. No dependency is loaded and no constructor runs. The file is
 * trusted as the loader would trust it. */
#pragma once

#include "common/base/elf_headers.h"

struct bare_library {
    uint64_t bias;
    Elf64_Dyn *dynamic;
    struct elf_headers headers;
};

/* Maps the file for good, and touches none of its pages. Returns 0 or an error number. */
int bare_library_map(const char *path, struct bare_library *library);

/* Relocates a mapped library; call it once. `import` gives the value of a symbol that the library
 * lacks, or NULL. False if one is missing, or a relocation is of an unusual kind. */
bool bare_library_relocate(const struct bare_library *library, void *(*import)(const char *name));

/* What the library defines by that name, or NULL. */
void *bare_library_symbol(const struct bare_library *library, const char *name);
