/* One file's DWARF, opened with libdwarf's old interface (20210528) or its new one. */
#pragma once

#include "common/elf/elf_file.h"

#include <dwarf.h>
#include <libdwarf.h>

#ifdef DW_LIBDWARF_VERSION_MAJOR
typedef Dwarf_Obj_Access_Interface_a dwarf_section_source;
#else
typedef Dwarf_Obj_Access_Interface dwarf_section_source;
#endif

/* A failed call returns nothing, and the first failure is remembered. */
struct dwarf_file {
    GArray *sections; /* struct dwarf_section */
    dwarf_section_source source;
    Dwarf_Debug debug;
    char *failure;
    struct dwarf_file *shared; /* what dwz moved out of it, or NULL */
};

/* Never NULL, but `debug` is if the file has no readable DWARF. `elf` must outlive it. */
struct dwarf_file *dwarf_file_open(const struct elf_file *elf);
struct dwarf_file *dwarf_file_over(GArray *sections); /* which it takes over */
void dwarf_file_close(struct dwarf_file *file);
