/* The life of memory. Each scene has a writer and a reader of its own, named after it. */
#include <fcntl.h>
#include <malloc.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline, noipa))
#define SCENE(name)                                               \
    SEPARATE void write_##name(volatile char *bytes, size_t size) \
    {                                                             \
        while (size--)                                            \
            bytes[size] = 1;                                      \
    }                                                             \
    SEPARATE void read_##name(volatile char *bytes, size_t size)  \
    {                                                             \
        while (size--)                                            \
            bytes[size];                                          \
    }

SCENE(reused)
SCENE(zeroed)
SCENE(sparse)
SCENE(moved)
SCENE(huge)
SCENE(kept)
SCENE(aligned)
SCENE(unmapped)
SCENE(remapped)
SCENE(dropped)
SCENE(break)
SCENE(piped)
SCENE(argument)
SCENE(local)
SCENE(fiber)
SCENE(handler)

int counter;
static char *volatile obstacle;
static char noted[5];

SEPARATE void bump(void)
{
    counter++; /* addressed relative to the instruction */
}

SEPARATE void *xmalloc(size_t size)
{
    return malloc(size); /* XMALLOC */
}

SEPARATE void *make_zeros(size_t size)
{
    return calloc(size, 1);
}

static char *map(void *where, size_t size)
{
    return mmap(where, size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | (where ? MAP_FIXED : 0), -1, 0);
}

static int use_heap(void)
{
    char *block = malloc(100), *first = block;
    write_reused(block, 100);
    free(block);
    block = malloc(100);
    read_reused(block, 100);
    if (block != first)
        return 1;

    block = make_zeros(300);
    write_zeroed(block, 20);
    read_zeroed(block, 300);

    read_sparse((char *)make_zeros(1 << 30) + 12345678, 9);

    block = first = malloc(200); /* MOVED */
    obstacle = malloc(200);
    write_moved(block, 200);
    block = realloc(block, 5000);
    read_moved(block, 250);
    if (block == first)
        return 1;
    block = realloc(block, 50);
    block = realloc(block, 70);
    read_moved(block, 70);

    block = malloc(1 << 20); /* which the allocator maps, and remaps */
    write_huge(block + 700000, 1000);
    block = realloc(block, 64 << 20);
    read_huge(block + 700000, 1001);

    block = xmalloc(30); /* WRAPPED */
    write_kept(block, 30);
    volatile size_t too_much = (size_t)1 << 60;
    if (realloc(block, too_much))
        return 1;
    read_kept(block, 30);

    void *aligned;
    if (posix_memalign(&aligned, 256, 40)) /* ALIGNED */
        return 1;
    write_aligned(aligned, 40);
    read_aligned(aligned, 40);
    return 0;
}

static int use_mappings(void)
{
    const size_t page = (size_t)getpagesize();
    char *pages = map(NULL, 2 * page);
    write_unmapped(pages + page - 10, 30);
    munmap(pages + page, page);
    map(pages + page, page);
    read_unmapped(pages + page - 10, 30);

    write_remapped(pages, 60);
    pages = mremap(pages, page, 4 * page, MREMAP_MAYMOVE | MREMAP_FIXED, map(NULL, 4 * page));
    read_remapped(pages, 64);

    write_dropped(pages + page - 5, 12);
    madvise(pages + page, page, MADV_DONTNEED);
    read_dropped(pages + page - 5, 12);

    char *end = sbrk(80);
    write_break(end, 80);
    sbrk(-30);
    sbrk(30);
    read_break(end, 80);

    int ends[2];
    write_piped(pages, 100);
    if (pipe(ends) || write(ends[1], pages, 33) != 33 || read(ends[0], pages, 100) != 33)
        return 1;
    read_piped(pages, 100);
    return 0;
}

static void on_fiber(void)
{
    char local[24];
    write_fiber(local, sizeof local);
    read_fiber(local, sizeof local);
}

static sigjmp_buf escape;

static void on_fault(int number)
{
    write_handler(noted, sizeof noted);
    siglongjmp(escape, number);
}

static void use_stacks(void)
{
    char local[48];
    write_local(local, sizeof local);
    read_local(local, sizeof local);

    static ucontext_t fiber, back;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    fiber.uc_link = &back;
    makecontext(&fiber, on_fiber, 0);
    swapcontext(&back, &fiber);

    signal(SIGSEGV, on_fault);
    if (!sigsetjmp(escape, 1))
        memset(mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 0, 100);
    read_handler(noted, sizeof noted);
}

int main(int count, char **arguments)
{
    (void)count;
    read_argument(arguments[1], 6);
    for (int i = 0; i < 10; i++)
        bump();
    use_stacks();
    return use_heap() || use_mappings();
}
