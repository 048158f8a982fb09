/* Loops in which it is known which line the time belongs to. That line ends in a comment with the
 * function's name, and with its share where that is not all. `known_costs NAME` runs one of them.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define LOOP static __attribute__((noinline)) uint64_t
#define KEEP(value) __asm__ volatile("" : "+r"(value))

enum { NODES = 1 << 20, SIDE = 4096, FRESH = 1 << 24 };

static struct node {
    struct node *next;
    uint64_t key;
    char rest[112];
} nodes[NODES];

static uint64_t (*const matrix)[SIDE] = (uint64_t(*)[SIDE])nodes;

LOOP chase(uint64_t seed)
{
    const struct node *at = &nodes[seed % NODES];
    for (int i = 0; i < 100000; i++)
        at = at->next; /* chase */
    return (uint64_t)(at - nodes);
}

/* The comparison is the first to touch each node, and the processor fuses it with its branch. */
LOOP search(uint64_t seed)
{
    const struct node *at = &nodes[seed % NODES];
    for (int i = 0; i < 100000; i++, at = at->next)
        if (at->key == seed + NODES) /* search */
            break;
    return (uint64_t)(at - nodes);
}

/* Here that branch is the one that closes the loop. */
LOOP seek(uint64_t seed)
{
    const struct node *at = &nodes[seed % NODES];
    const uint64_t wanted = (seed + 12345) % NODES;
    do
        at = at->next;
    while (at->key != wanted); /* seek */
    KEEP(at);
    return wanted;
}

LOOP columns(uint64_t seed)
{
    uint64_t sum = 0;
    for (int row = 0; row < SIDE; row++) {
        sum += matrix[row][seed * 8 % SIDE]; /* columns */
        KEEP(sum);
    }
    return seed + 1;
}

LOOP divide(uint64_t seed)
{
    double value = (double)(seed + 3);
    for (int i = 0; i < 100000; i++)
        value = 1e9 / value; /* divide */
    return (uint64_t)value;
}

LOOP atomic(uint64_t seed)
{
    for (int i = 0; i < 100000; i++)
        __atomic_exchange_n(&nodes[0].key, seed, __ATOMIC_SEQ_CST); /* atomic */
    return seed + 1;
}

/* One chain of multiplications, each of which waits for the one before. */
LOOP multiply(uint64_t seed)
{
    uint64_t x = seed | 1;
    for (int i = 0; i < 100000; i++) {
        x *= x, x *= x, x *= x; /* multiply 75 */
        x *= x;                 /* multiply 25 */
    }
    return x;
}

/* An interrupt leaves this instruction unfinished, so the reported one is already the right one. */
LOOP fill(uint64_t seed)
{
    void *to = nodes;
    size_t size = 1 << 20;
#if defined(__x86_64__)
    __asm__ volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(seed) : "memory"); /* fill */
#endif
    return seed + size;
}

/* So is an instruction that has faulted, since the thread comes back to repeat it. */
LOOP fault(volatile char *pages)
{
    for (size_t i = 0; i < FRESH; i += 4096)
        pages[i] = 1; /* fault */
    return 1;
}

LOOP map_and_fault(uint64_t seed)
{
    char *pages = mmap(NULL, FRESH, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, FRESH, MADV_NOHUGEPAGE);
    seed += fault(pages);
    munmap(pages, FRESH);
    return seed;
}

int main(int count, char *words[])
{
    static const struct {
        const char *name;
        uint64_t (*run)(uint64_t);
    } loops[] = {{"chase", chase},       {"search", search}, {"seek", seek},
                 {"columns", columns},   {"divide", divide}, {"atomic", atomic},
                 {"multiply", multiply}, {"fill", fill},     {"fault", map_and_fault}};
    for (uint64_t i = 0; i < NODES; i++) /* a full cycle that no prefetcher follows */
        nodes[i] = (struct node){.next = &nodes[(i * 1664525 + 1013904223) % NODES], .key = i};
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof loops / sizeof *loops; i++)
        for (const clock_t end = clock() + CLOCKS_PER_SEC / 2;
             (count == 1 || strcmp(words[1], loops[i].name) == 0) && clock() < end;)
            seed = loops[i].run(seed);
    return 0;
}
