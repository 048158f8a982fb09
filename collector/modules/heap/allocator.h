/* The allocator that the wrappers pass their calls to: the next in search order. */
#pragma once

#include "collector/runtime/runtime.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

// clang-format off
#define ALLOCATOR_FUNCTIONS(X) \
    X(malloc) X(calloc) X(realloc) X(reallocarray) X(free) X(memalign) X(aligned_alloc) \
    X(posix_memalign) X(valloc) X(pvalloc) X(mremap)
// clang-format on

#define ALLOCATOR_MEMBER(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)

struct allocator {
    ALLOCATOR_FUNCTIONS(ALLOCATOR_MEMBER)
    bool is_found;
    bool is_behind_another; /* the executable has a malloc of its own, which comes before ours */
    uint64_t start, end;    /* of the library that has its malloc */
};

/* Its `free` may be called at any time, and the rest once allocator_is_ready. */
extern struct allocator allocator __attribute__((visibility("hidden")));

bool allocator_find(void);

/* False while it is being looked up, which must not start it before libc has its environment: the
 * wrappers then fail, and the loader does without. */
static inline bool allocator_is_ready(void)
{
    return __builtin_expect(allocator.is_found, true) || allocator_find();
}

static inline bool allocator_holds(const void *code)
{
    return (uintptr_t)code >= allocator.start && (uintptr_t)code < allocator.end;
}
