/* The program's anonymous mappings, as allocations. Every variant of the runtime wraps mmap and
 * munmap, and calls these two where they are linked in. */
#pragma once

#include "collector/runtime/modules.h"

/* After an mmap that `caller` made, and that gave `address`. */
void heap_after_mmap(const void *caller, void *address, size_t size, int protection,
                     int flags) OPTIONAL;

void heap_before_munmap(void *address, size_t size) OPTIONAL;
