/* Loops in which one known instruction causes nearly all of some event. */
#include "collector/plan/eviction.h"
#include "collector/selfcheck/loops/loops.h"
#include "common/base/bytes.h"
#include "common/base/sys.h"

#include <unistd.h>

enum { LARGEST_PAGE = 1 << 16, LINKS = 1 << 18, LINK_WORDS = 16, GUESSING_TIME = 150 * NS_PER_MS };

#define SHOWN __attribute__((visibility("default")))

SHOWN uint8_t pages[(TOUCHED_PAGES + 1) * LARGEST_PAGE];
SHOWN volatile uint64_t watched;
SHOWN void *chain[LINKS][LINK_WORDS];
extern const char the_load[], the_branch[];

NAMED void touch_pages(uint8_t *first, size_t page_size);
NAMED void write_watched(void);
NAMED void chase(void *link);
NAMED uint64_t guess(uint64_t seed);

void touch_pages(uint8_t *first, size_t page_size)
{
    for (size_t i = 0; i < TOUCHED_PAGES; i++)
        ((volatile uint8_t *)first)[i * page_size] = 1;
}

void run_faults(void)
{
    const size_t page_size = (size_t)getpagesize();
    uint8_t *first = pages + page_size - (uintptr_t)pages % page_size;
    madvise(first, TOUCHED_PAGES * page_size, MADV_NOHUGEPAGE);
    touch_pages(first, page_size);
}

void write_watched(void)
{
    for (uint64_t i = 0; i < WRITES; i++)
        watched = i;
}

void run_writes(void)
{
    write_watched();
}

/* In assembly, so that the compiler makes no second copy of the instruction. The NOPs leave no
 * doubt that a sample in the loop is of its load. */
void chase(void *link)
{
#if defined(__x86_64__)
    __asm__ volatile(".rept 16\n nop\n .endr\n the_load: mov (%0), %0\n test %0, %0\n jnz the_load"
                     : "+r"(link)
                     :
                     : "memory", "cc");
#else
    __asm__ volatile(".rept 16\n nop\n .endr\n the_load: ldr %0, [%0]\n cbnz %0, the_load"
                     : "+r"(link)
                     :
                     : "memory");
#endif
}

/* The order is that of a generator with a full period, which no prefetcher follows. */
void run_chase(void)
{
    for (uint64_t at = 0, next = 1; next; at = next) {
        next = (at * 1664525 + 1013904223) % LINKS;
        chain[at][0] = next ? chain[next] : NULL;
    }
    for (int round = 0; round < 3; round++) {
        for (size_t i = 0; i < LINKS; i++)
            evict_from_caches(chain[i]);
        chase(chain[0]);
    }
    print_address("instruction", the_load);
}

/* The first NOP keeps the CPU from fusing the test and the branch into one operation. */
uint64_t guess(uint64_t seed)
{
    for (int i = 0; i < 100000; i++) {
        const uint64_t bits = mix64(seed++);
#if defined(__x86_64__)
        __asm__ volatile("test $1, %0\n nop\n the_branch: jz 1f\n nop\n 1:" : : "r"(bits) : "cc");
#else
        __asm__ volatile("the_branch: tbz %0, #0, 1f\n nop\n 1:" : : "r"(bits));
#endif
    }
    return seed;
}

void run_guesses(void)
{
    for (uint64_t seed = 0; cpu_time() < GUESSING_TIME;)
        seed = guess(seed);
    print_address("instruction", the_branch);
}
