/* The DWARF sections that lines and inlined calls come from, in memory. A plain section is used
 * where the file is mapped, so only the parts that are read cost anything. Compressed ones are
 * expanded at once, side by side. */
#pragma once

#include "common/elf/elf_file.h"

struct dwarf_section {
    char *name;           /* ".debug_info", even if it is stored as ".zdebug_info" */
    struct span contents; /* empty if it could not be expanded */
    struct span stored;
    uint32_t compression; /* ELFCOMPRESS_ZLIB or ELFCOMPRESS_ZSTD; 0 for none */
    void *pages;          /* that hold it once expanded */
    size_t pages_size;
};

/* An array of struct dwarf_section, which starts with an empty one as in ELF. `file` must outlive
 * it. */
GArray *dwarf_sections_read(const struct elf_file *file);

/* One unit's parts of the sections of a .dwp file, which must outlive them. They are as its .dwo
 * file had them. NULL if it has no such unit. */
GArray *dwarf_sections_of_unit(const GArray *package, uint64_t id);

/* Empty if there is none. */
struct span dwarf_sections_find(const GArray *sections, const char *name);
