/* Touches a known number of fresh pages of each kind of memory. */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { LARGEST_PAGE = 65536, MOST_PAGES = 64 };

__attribute__((aligned(LARGEST_PAGE))) char apples[MOST_PAGES * LARGEST_PAGE];
static __attribute__((aligned(LARGEST_PAGE))) char pears[MOST_PAGES * LARGEST_PAGE];

static __attribute__((noinline)) void touch(volatile char *memory, long pages)
{
    const long size = sysconf(_SC_PAGESIZE);
    for (long i = 0; i < pages; i++)
        memory[i * size] = 1; /* the store */
}

static __attribute__((noinline)) void touch_stack(void)
{
    char deep[MOST_PAGES * LARGEST_PAGE];
    touch(deep + LARGEST_PAGE, 7); /* the call itself touches the lowest page */
}

int main(void)
{
    const size_t size = (size_t)MOST_PAGES * LARGEST_PAGE;
    const int fd = open("mapped.dat", O_RDWR | O_CREAT, 0600);
    if (prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) || fd < 0 || ftruncate(fd, (off_t)size))
        err(1, "preparing");
    char *heap = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (heap == MAP_FAILED)
        err(1, "mmap");
    touch(apples, 50);
    touch(pears, 30);
    touch(heap, 20);
    /* The file takes the same addresses. */
    if (mmap(heap, size, PROT_WRITE, MAP_PRIVATE | MAP_FIXED, fd, 0) == MAP_FAILED)
        err(1, "mmap");
    touch(heap, 10);
    touch_stack();
    return 0;
}
