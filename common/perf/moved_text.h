/* A program may copy its code to other memory at the same address, to have it on huge pages. It is
 * still that file's code. */
#pragma once

#include "common/perf/regions.h"

/* Whether `added` merely replaces a file's code by a copy. `later` may be NULL. */
bool is_moved_text(const struct regions *regions, const struct region *added,
                   const struct mapped_files *files, uint32_t pid, struct later_memory *later);

/* Where only the present mappings are known: makes `hole` a mapping of its neighbour's file, if it
 * is executable memory in the place of that file's code. */
void restore_moved_text(struct region *hole, const struct region *neighbour,
                        const struct mapped_files *files, uint32_t pid);
