/* malloc and its kin. In the usual case malloc and free are a test and a tail call. */
#include "collector/modules/heap/allocator.h"
#include "collector/modules/heap/sampling.h"

#include <errno.h>

static __attribute__((noinline)) void *malloc_slowly(size_t size)
{
    void *block = allocator_is_ready() ? allocator.malloc(size) : NULL;
    heap_sample(allocator.malloc, block, size);
    return block;
}

/* Nothing passes before the allocator is found, since a countdown starts at 0. */
EXPORTED void *malloc(size_t size)
{
    return heap_passes(size) ? allocator.malloc(size) : malloc_slowly(size);
}

static __attribute__((noinline, cold)) void free_marked(void *block)
{
    heap_release(block);
    allocator.free(block);
}

EXPORTED void free(void *block)
{
    if (__builtin_expect(is_marked(block), false))
        free_marked(block);
    else
        allocator.free(block);
}

#define DEFINE_ALLOCATION(name, parameters, arguments, bytes)                            \
    EXPORTED void *name parameters                                                       \
    {                                                                                    \
        if (!allocator_is_ready())                                                       \
            return NULL;                                                                 \
        const uint64_t before = heap_before_call();                                      \
        return heap_after_call(before, allocator.name, allocator.name arguments, bytes); \
    }
// clang-format off
DEFINE_ALLOCATION(calloc, (size_t count, size_t size), (count, size), count * size)
DEFINE_ALLOCATION(memalign, (size_t alignment, size_t size), (alignment, size), size)
DEFINE_ALLOCATION(aligned_alloc, (size_t alignment, size_t size), (alignment, size), size)
DEFINE_ALLOCATION(valloc, (size_t size), (size), size)
DEFINE_ALLOCATION(pvalloc, (size_t size), (size), size)
// clang-format on

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
    if (!allocator_is_ready())
        return ENOMEM;
    const uint64_t before = heap_before_call();
    const int error = allocator.posix_memalign(block, alignment, size);
    if (!error)
        heap_after_call(before, allocator.posix_memalign, *block, size);
    return error;
}

/* The old block ends and a new one begins, even in the same place; but not if the call fails. */
static inline void *resize(bool is_array, void *old, size_t count, size_t size)
{
    if (!allocator_is_ready())
        return NULL;
    const uint64_t ended_at =
        is_marked(old) && runtime_is_recording() && unmark(old) ? heap_end_time() : 0;
    const uint64_t before = heap_before_call();
    void *block =
        is_array ? allocator.reallocarray(old, count, size) : allocator.realloc(old, size);
    if (ended_at && !block && count && size)
        mark(old);
    else if (ended_at)
        heap_write_end(HEAP_FREED, ended_at, old, 0);
    return heap_after_call(before,
                           is_array ? (void *)allocator.reallocarray : (void *)allocator.realloc,
                           block, count * size);
}

EXPORTED void *realloc(void *old, size_t size)
{
    return resize(false, old, 1, size);
}

EXPORTED void *reallocarray(void *old, size_t count, size_t size)
{
    return resize(true, old, count, size);
}
