#include "collector/modules/heap/allocator.h"

#include "collector/modules/heap/operators.h"
#include "collector/runtime/elf_image.h"
#include "collector/runtime/loaded_symbols.h"

static void free_at_first(void *block)
{
    if (allocator_is_ready())
        allocator.free(block);
}

struct allocator allocator = {.free = free_at_first};

static void find_bounds(void)
{
    static struct elf_image image;
    const struct link_map *library = loaded_symbol(SCOPE_AFTER_OURS, "malloc", NULL).library;
    if (library && elf_image_read(library->l_addr, &image)) {
        allocator.start = image.code.start;
        allocator.end = image.code.end;
    }
}

static bool has_other_malloc(void)
{
    return loaded_symbol(SCOPE_ALL, "malloc", NULL).library !=
           loaded_symbol(SCOPE_OURS, "malloc", NULL).library;
}

/* No later than our constructor, so there is only one thread. */
bool allocator_find(void)
{
    static bool has_begun;
    if (has_begun)
        return false;
    has_begun = true;
#define FIND(name) allocator.name = symbol_after_ours(#name);
    ALLOCATOR_FUNCTIONS(FIND)
    find_bounds();
    allocator.is_behind_another = has_other_malloc();
    operators_find();
    return allocator.is_found = true;
}

__attribute__((constructor(101))) static void construct(void)
{
    allocator_is_ready();
}
