/* A 32-bit stamp for every byte of the address space; at first 0. It knows nothing of their
 * meaning.
 *
 * A radix tree ends in pages of 64 lines of 64 bytes. Any part of it whose bytes share one stamp is
 * stored as just that stamp, so a huge mapping costs nothing until it is used. A page that has been
 * touched costs a quarter of its size, and a line with several stamps four times its own. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SHADOW_LINE_SIZE = 64,
    SHADOW_PAGE_BITS = 12,
    SHADOW_PAGE_LINES = (1 << SHADOW_PAGE_BITS) / SHADOW_LINE_SIZE,
    SHADOW_ADDRESS_BITS = 57, /* higher bits are ignored */
    SHADOW_CACHED_PAGES = 1024,
};

struct shadow_line {
    uint64_t touched;  /* a bit for each byte */
    uintptr_t content; /* if odd, twice the stamp of all its bytes plus 1; else their array */
};

struct shadow_cached_page {
    uint64_t last_byte; /* never 0, so an empty entry matches nothing */
    struct shadow_line *lines;
};

extern struct shadow_cached_page shadow_cache[SHADOW_CACHED_PAGES];

/* Defined by the user of this module. It cannot fail, and nothing is given back. */
void *shadow_allocate(size_t size);

/* NULL unless its page has been used lately. */
static inline struct shadow_line *shadow_cached_line(uint64_t address)
{
    const struct shadow_cached_page *page =
        &shadow_cache[(address >> SHADOW_PAGE_BITS) % SHADOW_CACHED_PAGES];
    return page->last_byte == (address | ((1 << SHADOW_PAGE_BITS) - 1))
               ? &page->lines[address / SHADOW_LINE_SIZE % SHADOW_PAGE_LINES]
               : NULL;
}

/* The bits of `size` bytes, from 1 to the rest of the line. */
static inline uint64_t shadow_mask(uint64_t offset, uint64_t size)
{
    return UINT64_MAX >> (SHADOW_LINE_SIZE - size) << offset;
}

/* Gives the stamp at `address`. Returns a number of bytes that have it, from 1 to `most`. */
uint64_t shadow_run(uint64_t address, uint64_t most, uint32_t *stamp);

void shadow_fill(uint64_t address, uint64_t size, uint32_t stamp);

/* The two ranges may overlap only if `to` is the lower. */
void shadow_copy(uint64_t to, uint64_t from, uint64_t size);

void shadow_touch(uint64_t address, uint64_t size);

/* How many distinct bytes have ever been touched. */
uint64_t shadow_touched(void);

/* The most memory that this module has had in use. */
uint64_t shadow_size(void);
