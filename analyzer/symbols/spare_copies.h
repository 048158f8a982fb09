/* Other places that may hold a binary which is gone from its path: perf's cache of the files that
 * it recorded, and debuginfod servers. Both go by build ID. */
#pragma once

#include "common/store/stream_index.h"

/* A descriptor of the recorded file, or -1. */
int open_spare_copy(const struct file_identity *identity);

/* The path of the file `name` that perf keeps for that ID, or NULL. The caller frees it. */
char *perf_cache_path(const char *build_id, const char *name);
