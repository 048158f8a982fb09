/* Touches a known number of fresh pages in `touch`, and prints the line that does it. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

__attribute__((noinline)) int touch(volatile char *memory, long count, long page)
{
    for (long i = 0; i < count; i++)
        memory[i * page] = 1;
    return __LINE__ - 1;
}

int main(int count, char **arguments)
{
    const long pages = atol(arguments[count - 1]), page = sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, (size_t)(pages * page), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, (size_t)(pages * page), MADV_NOHUGEPAGE);
    printf("%d\n", touch(memory, pages, page));
    return 0;
}
