/* The names of the functions in a recorded kernel or module. They come from the running kernel if
 * it is the same build, and otherwise from the list that perf cached. Callers free the results. */
#pragma once

#include "common/store/stream_index.h"

/* That of the kernel or module which perf calls `path`, as it runs here; or NULL. */
char *running_kernel_build_id(const char *path);

/* Starts to read the running kernel's list, which takes it a tenth of a second to make. */
void kernel_names_prepare(void);

/* Lines for symbol_table_parse_map, with the recording's addresses; or NULL. */
GBytes *kernel_names_read(const struct file_identity *identity);
