/* The parallel regions that are running, and each thread's place in them.
 *
 * Beginning a region walks no stack. The frames above it cannot change while it runs, so it keeps
 * only registers, and a member's signal handler walks from them when it first needs to.
 *
 * Only the thread that began a region writes to it, `held_until` aside. Its memory is reused but
 * never freed, and its serial number tells a reader whether it is still the same region. */
#pragma once

#include "collector/runtime/runtime.h"
#include "common/format/openmp_words.h"
#include "common/unwind/registers.h"

enum {
    CACHE_LINE = 64,
    MAX_COPIED_STACK = 2048,
    SERIAL_BITS = 22, /* what a word has to spare beside a region's address */
};

/* Its thread's handler may read it at any instruction. */
struct membership {
    struct parallel_region *region; /* NULL outside any */
    uint64_t serial;                /* the region has ended if its own differs */
    uint64_t task;                  /* see WORD_TASK */
    uint16_t number, team_size;
    uint8_t phase;   /* enum region_phase */
    uint8_t barrier; /* enum barrier_kind */
};

struct parallel_region { // NOLINT(clang-analyzer-optin.performance.Padding): meant
    /* What each of libgomp's members reads, on one cache line. */
    _Alignas(CACHE_LINE) void *reductions; /* libgomp takes this from the start of a body's data */
    void (*body)(void *);                  /* NULL under OMPT */
    void *data;
    const struct gomp_library *library;
    _Atomic uint64_t serial; /* 0 once it has ended */

    _Alignas(CACHE_LINE) _Atomic uint64_t held_until; /* a handler asks it to last until then */
    struct membership outer;                          /* of the thread that began it */
    uint64_t beginner;                                /* that thread's pthread_t */
    uint64_t pc, sp, fp, base, link;
    /* The stack from `sp` on, as far as it will be overwritten while the region runs. */
    size_t copied_size;
    _Alignas(CACHE_LINE) uint8_t copied[MAX_COPIED_STACK];
};

extern THREAD_LOCAL struct membership membership;

/* A region for the calling thread to fill in and begin, or NULL if this one goes unrecorded. In
 * either case region_end must follow. */
struct parallel_region *region_reserve(void);
void region_begin(struct parallel_region *region);

/* Ends the calling thread's innermost region. */
void region_end(void);

/* Makes the calling thread a member, about to run the body. */
void region_join(struct parallel_region *region, uint64_t serial, unsigned number,
                 unsigned team_size);

/* Notes the registers of the function that this is inlined in. */
static inline __attribute__((always_inline)) void
region_note_registers(struct parallel_region *region)
{
#if defined(__x86_64__)
    __asm__ volatile("mov %%rsp, %1; mov %%rbp, %2; mov %%rbx, %3; lea 0(%%rip), %%rax\n"
                     "mov %%rax, %0"
                     : "=m"(region->pc), "=m"(region->sp), "=m"(region->fp), "=m"(region->base)
                     :
                     : "rax", "memory");
#else
    __asm__ volatile("mov x9, sp; str x9, %1; str x29, %2; str x19, %3; str x30, %4; adr x9, .\n"
                     "str x9, %0"
                     : "=m"(region->pc), "=m"(region->sp), "=m"(region->fp), "=m"(region->base),
                       "=m"(region->link)
                     :
                     : "x9", "memory");
#endif
}
