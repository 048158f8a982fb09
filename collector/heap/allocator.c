#include "collector/heap/allocator.h"

#include "collector/heap/operators.h"
#include "collector/runtime/elf_image.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>

static void free_at_first(void *block)
{
    if (allocator_is_ready())
        allocator.free(block);
}

struct allocator allocator = {.free = free_at_first};

static void find_bounds(void)
{
    static struct elf_image image;
    Dl_info library;
    if (dladdr(allocator.malloc, &library) &&
        elf_image_read((uintptr_t)library.dli_fbase, &image)) {
        allocator.start = image.code.start;
        allocator.end = image.code.end;
    }
}

/* An executable that only takes malloc's address has an undefined symbol for it, with a value. */
static bool has_other_malloc(void)
{
    Dl_info first, own;
    const ElfW(Sym) *symbol = NULL;
    return dladdr1(dlsym(RTLD_DEFAULT, "malloc"), &first, (void **)&symbol, RTLD_DL_SYMENT) &&
           symbol && symbol->st_shndx != SHN_UNDEF && dladdr(free_at_first, &own) &&
           first.dli_fbase != own.dli_fbase;
}

/* No later than our constructor, so there is only one thread. */
bool allocator_find(void)
{
    static bool has_begun;
    if (has_begun)
        return false;
    has_begun = true;
    const int error = errno;
#define FIND(name) allocator.name = dlsym(RTLD_NEXT, #name);
    ALLOCATOR_FUNCTIONS(FIND)
    find_bounds();
    allocator.is_behind_another = has_other_malloc();
    operators_find();
    errno = error;
    return allocator.is_found = true;
}

__attribute__((constructor(101))) static void construct(void)
{
    allocator_is_ready();
}
