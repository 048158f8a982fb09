/* The program's anonymous mappings, as allocations. */
#pragma once

#include "collector/runtime/modules.h"

/* After an mmap that `caller` made, and that gave `address`. */
void heap_after_mmap(const void *caller, void *address, size_t size, int protection, int flags);

void heap_before_munmap(void *address, size_t size);
