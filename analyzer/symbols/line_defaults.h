/* Makes up for a fault of libdwarf's. Each sequence of a line program starts in file 1, but for
 * DWARF 5 libdwarf starts it in file 0, and its rows then name the wrong file until the program
 * sets one. Only the program's own bytes tell those rows from ones that are really in file 0. */
#pragma once

#include "common/elf/elf_file.h"

/* For each sequence of the DWARF 5 line program at `offset`: how many of its rows come before it
 * first sets a file. An array of uint32_t; short or empty if the program cannot be read. */
GArray *count_rows_in_default_file(struct span section, uint64_t offset);
