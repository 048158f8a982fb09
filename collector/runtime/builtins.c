/* The functions that the compiler emits calls to. They are hidden, so that our calls cannot bind to
 * a sanitizer's or the program's own. */
#include <stddef.h>
#include <stdint.h>

#define HIDDEN __attribute__((visibility("hidden"), used))

void *memcpy(void *restrict to, const void *restrict from, size_t size);
void *memset(void *to, int byte, size_t size);
void *memmove(void *to, const void *from, size_t size);
int memcmp(const void *one, const void *other, size_t size);

typedef uint64_t __attribute__((may_alias, aligned(1))) any_word;
typedef uint8_t __attribute__((vector_size(16), may_alias, aligned(1))) any_vector;

HIDDEN void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
    size_t done = 0;
    for (; size - done >= sizeof(any_word); done += sizeof(any_word))
        *(any_word *)((char *)to + done) = *(const any_word *)((const char *)from + done);
    for (; done < size; done++)
        ((char *)to)[done] = ((const char *)from)[done];
    return to;
}

HIDDEN void *memset(void *to, int byte, size_t size)
{
    size_t done = 0;
    for (; size - done >= 4 * sizeof(any_vector); done += 4 * sizeof(any_vector)) {
        any_vector *part = (any_vector *)((char *)to + done);
        part[0] = part[1] = part[2] = part[3] = (any_vector){0} + (uint8_t)byte;
    }
    for (; size - done >= sizeof(any_word); done += sizeof(any_word))
        *(any_word *)((char *)to + done) = (uint8_t)byte * UINT64_C(0x0101010101010101);
    for (; done < size; done++)
        ((char *)to)[done] = (char)byte;
    return to;
}

HIDDEN void *memmove(void *to, const void *from, size_t size)
{
    for (size_t done = 0; done < size; done++) {
        const size_t at = (uintptr_t)to < (uintptr_t)from ? done : size - 1 - done;
        ((char *)to)[at] = ((const char *)from)[at];
    }
    return to;
}

HIDDEN int memcmp(const void *one, const void *other, size_t size)
{
    int difference = 0;
    for (size_t at = 0; at < size && !difference; at++)
        difference = ((const uint8_t *)one)[at] - ((const uint8_t *)other)[at];
    return difference;
}
