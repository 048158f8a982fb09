#include "collector/runtime/slabs.h"

#include "collector/runtime/runtime.h"

enum { LONE_PIECES = 512, PIECES_IN_A_SLAB = 64, ADVICE_GUARD = 102 /* since Linux 6.13 */ };

static uint8_t *map(size_t size)
{
    uint8_t *start = sys_map(size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (start && size >= 2 << 20) /* pieces are touched only here and there */
        SYS(SYS_madvise, start, size, MADV_NOHUGEPAGE);
    return start;
}

static uint8_t *take_shared(struct slabs *slabs, size_t size)
{
    for (uintptr_t next = slabs->next;;) {
        const uintptr_t left = next % runtime.page_size;
        if (left) {
            if (atomic_compare_exchange_weak(&slabs->next, &next, next + size - 1))
                return (uint8_t *)(next - left);
            continue;
        }
        uint8_t *slab = map(size * PIECES_IN_A_SLAB);
        if (!slab || atomic_compare_exchange_strong(&slabs->next, &next,
                                                    (uintptr_t)slab + size + PIECES_IN_A_SLAB - 1))
            return slab;
        SYS(SYS_munmap, slab, size * PIECES_IN_A_SLAB);
    }
}

void *slabs_take(struct slabs *slabs, size_t size, bool is_guarded)
{
    const size_t page = runtime.page_size, guard = is_guarded ? page : 0;
    const size_t whole_size = guard + (size + page - 1) / page * page;
    const bool is_lone = slabs->mapping_count < LONE_PIECES;
    slabs->mapping_count += is_lone;
    uint8_t *start = is_lone ? map(whole_size) : take_shared(slabs, whole_size);
    if (start && guard && is_lone)
        SYS(SYS_mprotect, start, guard, PROT_NONE);
    else if (start && guard)
        SYS(SYS_madvise, start, guard, ADVICE_GUARD);
    return start ? start + guard : NULL;
}
