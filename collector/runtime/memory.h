/* Reads this process's memory at addresses that may be wild. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SMALLEST_PAGE = 4096 };

/* False if any of it is unreadable. Never faults. */
bool memory_read(uint64_t address, void *out, size_t size);

/* Several times quicker, but another thread may unmap the page right after. */
bool memory_page_is_readable(uint64_t page);
