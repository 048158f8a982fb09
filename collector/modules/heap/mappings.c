#include "collector/modules/heap/mappings.h"

#include "collector/modules/heap/allocator.h"
#include "collector/modules/heap/sampling.h"
#include "collector/runtime/next.h"

#include <stdarg.h>

enum { REMAP_KEEPS_OLD = 4 }; /* MREMAP_DONTUNMAP, which older headers lack */

static atomic_bool has_mappings;

/* A system call costs more than a record, so none is left to chance. */
static void write_mapped(const void *function, void *address, size_t size)
{
    has_mappings = true;
    heap_write_allocation(function, address, (uint64_t)size << HEAP_SIZE_SHIFT | HEAP_IS_MAPPING,
                          size);
}

static bool is_watching(void)
{
    return has_mappings && runtime_is_recording();
}

static void write_unmapped(uint64_t time, void *address, size_t size)
{
    unmark(address);
    heap_write_end(HEAP_UNMAPPED, time, address, size + -size % runtime.page_size);
}

/* What the allocator maps is counted as it is handed out, and PROT_NONE is only address space. */
void heap_after_mmap(const void *caller, void *address, size_t size, int protection, int flags)
{
    if (address == MAP_FAILED || allocator_holds(caller))
        return;
    unmark(address);
    if (flags & MAP_FIXED && is_watching())
        write_unmapped(heap_now(), address, size);
    if (flags & MAP_ANONYMOUS && protection != PROT_NONE)
        write_mapped(NEXT(mmap), address, size);
}

void heap_before_munmap(void *address, size_t size)
{
    if (is_watching() && (uintptr_t)address % runtime.page_size == 0)
        write_unmapped(heap_now(), address, size);
}

/* The mark on a mapping's first address tells an anonymous one from a file's. */
EXPORTED void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *const wanted = flags & (MREMAP_FIXED | REMAP_KEEPS_OLD) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    allocator_is_ready();
    if (!is_watching() || allocator_holds(__builtin_return_address(0)))
        return allocator.mremap(old, old_size, size, flags, wanted);
    const bool was_recorded = is_marked(old);
    const uint64_t ended_at = heap_now();
    void *const address = allocator.mremap(old, old_size, size, flags, wanted);
    if (address == MAP_FAILED)
        return address;
    if (old_size && !(flags & REMAP_KEEPS_OLD))
        write_unmapped(ended_at, old, old_size);
    if (flags & MREMAP_FIXED)
        write_unmapped(heap_now(), address, size);
    if (was_recorded)
        write_mapped(allocator.mremap, address, size);
    return address;
}
