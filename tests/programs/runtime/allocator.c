/* A malloc that works only once its constructor has run, and must never be re-entered. */
#include "burn.h"

#include <stdint.h>
#include <sys/mman.h>

enum { ARENA_SIZE = 64 << 20, HEADER = 16 };

static char *next;
static volatile int is_inside;

DEFINE_BURNER(work)

__attribute__((constructor)) static void make_arena(void)
{
    next = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void *allocate(size_t size)
{
    if (!next || is_inside++)
        abort();
    if (size == 4242)
        work();
    char *block = next + HEADER;
    memcpy(next, &size, sizeof size);
    next = block + (size + HEADER - 1) / HEADER * HEADER;
    is_inside--;
    return block;
}

void *malloc(size_t size)
{
    return allocate(size);
}

void *calloc(size_t count, size_t size)
{
    return allocate(count * size);
}

void *realloc(void *old, size_t size)
{
    size_t old_size = 0;
    if (old)
        memcpy(&old_size, (char *)((uintptr_t)old - HEADER), sizeof old_size);
    void *block = allocate(size);
    return old ? memcpy(block, old, old_size < size ? old_size : size) : block;
}

void free(void *block)
{
}

int main(void)
{
    void *volatile block = malloc(4242);
    return !block;
}
