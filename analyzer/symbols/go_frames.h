/* Source lines and inlined calls from Go's own table, which a stripped program still has. `table`
 * may be NULL, and `files` is from source_files_new. */
#pragma once

#include "analyzer/symbols/debug_info.h"
#include "common/elf/go_table.h"

/* As debug_info_place. */
struct source_place go_source_place(const struct go_table *table, GHashTable *files,
                                    uint64_t address);

/* As debug_info_frames. False, with `frames` as they were, if the address is not in Go's code. */
bool go_source_frames(const struct go_table *table, GHashTable *files, uint64_t address,
                      GArray *frames);
