/* The symbols that Fedora and its kin leave in a stripped file, compressed in .gnu_debugdata. */
#pragma once

#include "common/elf/elf_file.h"

/* NULL if `file` has none, or they are damaged. The caller closes the result. */
struct elf_file *mini_debug_info_open(const struct elf_file *file);
