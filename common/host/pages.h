/* Zeroed memory for tables that are read in no order. With small pages, most reads of a large one
 * would miss the TLB, and filling it would take a fault for every 4 KiB. */
#pragma once

#include <glib.h>
#include <sys/mman.h>

/* NULL if there is not that much. */
static inline void *pages_try_new(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    madvise(pages, size, MADV_HUGEPAGE);
    return pages;
}

static inline void *pages_new(size_t size)
{
    void *pages = pages_try_new(size);
    if (!pages)
        g_error("out of memory: cannot map %zu bytes", size);
    return pages;
}

static inline void pages_free(void *pages, size_t size)
{
    if (pages)
        munmap(pages, size);
}
