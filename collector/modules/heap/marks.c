#include "collector/modules/heap/marks.h"

#include "common/base/sys.h"

enum { REGION_SIZE = MARK_REGION_WORDS * sizeof(mark_word) };

mark_word *_Atomic mark_regions[MARK_REGIONS];

static mark_word *add_region(mark_word *_Atomic *slot)
{
    mark_word *region = sys_map(REGION_SIZE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    mark_word *other = NULL;
    if (!region)
        return NULL;
    SYS(SYS_madvise, region, REGION_SIZE, MADV_NOHUGEPAGE);
    if (atomic_compare_exchange_strong(slot, &other, region))
        return region;
    SYS(SYS_munmap, region, REGION_SIZE);
    return other;
}

bool mark(const void *block)
{
    mark_word *region = *mark_region_of(block);
    region = region ? region : add_region(mark_region_of(block));
    if (region)
        atomic_fetch_or_explicit(mark_word_in(region, block), UINT64_C(1) << mark_bit_of(block),
                                 memory_order_relaxed);
    return region;
}

bool unmark(const void *block)
{
    if (!is_marked(block))
        return false;
    atomic_fetch_and_explicit(mark_word_in(*mark_region_of(block), block),
                              ~(UINT64_C(1) << mark_bit_of(block)), memory_order_relaxed);
    return true;
}
