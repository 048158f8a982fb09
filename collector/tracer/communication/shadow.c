#include "collector/tracer/communication/shadow.h"

enum { TABLE_BITS = 9, TABLE_SLOTS = 1 << TABLE_BITS, PAGE_BYTES = 1 << SHADOW_PAGE_BITS };
_Static_assert((SHADOW_ADDRESS_BITS - SHADOW_PAGE_BITS) % TABLE_BITS == 0, "whole levels");

struct page {
    struct shadow_line lines[SHADOW_PAGE_LINES];
    struct page *older;
};

union stamps {
    uint32_t of_byte[SHADOW_LINE_SIZE];
    union stamps *next_spare;
};

/* A slot of the tree is like a line's content: one stamp, or else a table or a page. */
struct place {
    uintptr_t *slot;
    unsigned bits; /* it stands for 2^bits bytes */
};

struct shadow_cached_page shadow_cache[SHADOW_CACHED_PAGES];
static uintptr_t root = 1;
static struct page *newest_page;
static union stamps *spare_stamps;
static uint64_t allocated;

static uintptr_t uniform(uint32_t stamp)
{
    return (uintptr_t)stamp << 1 | 1;
}

static bool is_uniform(uintptr_t content)
{
    return content & 1;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Up to the next multiple of `unit`, a power of two. */
static uint64_t rest_of(uint64_t address, uint64_t unit)
{
    return unit - (address & (unit - 1));
}

static void *allocate(size_t size)
{
    allocated += size;
    return shadow_allocate(size);
}

/* The uniform slot that holds `address`, or else its page's. */
static struct place find(uint64_t address)
{
    struct place place = {&root, SHADOW_ADDRESS_BITS};
    while (!is_uniform(*place.slot) && place.bits > SHADOW_PAGE_BITS) {
        place.bits -= TABLE_BITS;
        place.slot = (uintptr_t *)*place.slot + (address >> place.bits) % TABLE_SLOTS;
    }
    return place;
}

static void split(struct place place)
{
    if (place.bits > SHADOW_PAGE_BITS) {
        uintptr_t *table = allocate(TABLE_SLOTS * sizeof *table);
        for (size_t i = 0; i < TABLE_SLOTS; i++)
            table[i] = *place.slot;
        *place.slot = (uintptr_t)table;
        return;
    }
    struct page *page = allocate(sizeof *page);
    for (size_t i = 0; i < SHADOW_PAGE_LINES; i++)
        page->lines[i] = (struct shadow_line){0, *place.slot};
    page->older = newest_page;
    newest_page = page;
    *place.slot = (uintptr_t)page;
}

/* Lines never move. */
static struct shadow_line *shadow_line(uint64_t address)
{
    struct shadow_line *line = shadow_cached_line(address);
    if (line)
        return line;
    struct place place = find(address);
    for (; is_uniform(*place.slot); place = find(address))
        split(place);
    struct page *page = (struct page *)*place.slot;
    shadow_cache[(address >> SHADOW_PAGE_BITS) % SHADOW_CACHED_PAGES] =
        (struct shadow_cached_page){address | (PAGE_BYTES - 1), page->lines};
    return &page->lines[address / SHADOW_LINE_SIZE % SHADOW_PAGE_LINES];
}

/* The line's stamps, one for each byte, to be changed at will. */
static uint32_t *shadow_spread(struct shadow_line *line)
{
    if (!is_uniform(line->content))
        return (uint32_t *)line->content;
    union stamps *stamps = spare_stamps;
    if (stamps)
        spare_stamps = stamps->next_spare;
    else
        stamps = allocate(sizeof *stamps);
    for (size_t i = 0; i < SHADOW_LINE_SIZE; i++)
        stamps->of_byte[i] = (uint32_t)(line->content >> 1);
    line->content = (uintptr_t)stamps;
    return stamps->of_byte;
}

uint64_t shadow_run(uint64_t address, uint64_t most, uint32_t *stamp)
{
    const struct shadow_line *line = shadow_cached_line(address);
    if (!line) {
        const struct place place = find(address);
        if (is_uniform(*place.slot)) {
            *stamp = (uint32_t)(*place.slot >> 1);
            return smaller(most, rest_of(address, UINT64_C(1) << place.bits));
        }
        line = shadow_line(address);
    }
    uint64_t size = rest_of(address, SHADOW_LINE_SIZE);
    if (is_uniform(line->content)) {
        *stamp = (uint32_t)(line->content >> 1);
        most = smaller(most, rest_of(address, PAGE_BYTES));
        for (; size < most && line[1].content == line->content; line++)
            size += SHADOW_LINE_SIZE;
        return smaller(most, size);
    }
    const uint32_t *stamps = (const uint32_t *)line->content + address % SHADOW_LINE_SIZE;
    most = smaller(most, size);
    for (size = 1; size < most && stamps[size] == stamps[0];)
        size++;
    *stamp = stamps[0];
    return size;
}

static void fill_line(struct shadow_line *line, uint64_t offset, uint64_t size, uint32_t stamp)
{
    if (line->content == uniform(stamp))
        return;
    if (size < SHADOW_LINE_SIZE) {
        uint32_t *stamps = shadow_spread(line) + offset;
        for (uint64_t i = 0; i < size; i++)
            stamps[i] = stamp;
        return;
    }
    if (!is_uniform(line->content)) {
        union stamps *stamps = (union stamps *)line->content;
        stamps->next_spare = spare_stamps;
        spare_stamps = stamps;
    }
    line->content = uniform(stamp);
}

/* Returns how many bytes it has filled: none if it had to split a slot first. */
static uint64_t fill_some(uint64_t address, uint64_t size, uint32_t stamp)
{
    struct shadow_line *line = shadow_cached_line(address);
    if (!line) {
        const struct place place = find(address);
        const uint64_t span = UINT64_C(1) << place.bits;
        size = smaller(size, rest_of(address, span));
        if (*place.slot == uniform(stamp) || (is_uniform(*place.slot) && size == span)) {
            *place.slot = uniform(stamp);
            return size;
        }
        if (is_uniform(*place.slot)) {
            split(place);
            return 0;
        }
        line = shadow_line(address);
    }
    size = smaller(size, rest_of(address, SHADOW_LINE_SIZE));
    fill_line(line, address % SHADOW_LINE_SIZE, size, stamp);
    return size;
}

void shadow_fill(uint64_t address, uint64_t size, uint32_t stamp)
{
    for (uint64_t done = 0; done < size;)
        done += fill_some(address + done, size - done, stamp);
}

void shadow_copy(uint64_t to, uint64_t from, uint64_t size)
{
    for (uint64_t done = 0, run; done < size; done += run) {
        uint32_t stamp;
        run = shadow_run(from + done, size - done, &stamp);
        shadow_fill(to + done, run, stamp);
    }
}

void shadow_touch(uint64_t address, uint64_t size)
{
    for (uint64_t part; size; address += part, size -= part) {
        part = smaller(size, rest_of(address, SHADOW_LINE_SIZE));
        shadow_line(address)->touched |= shadow_mask(address % SHADOW_LINE_SIZE, part);
    }
}

uint64_t shadow_touched(void)
{
    uint64_t count = 0;
    for (const struct page *page = newest_page; page; page = page->older)
        for (size_t i = 0; i < SHADOW_PAGE_LINES; i++)
            count += (uint64_t)__builtin_popcountll(page->lines[i].touched);
    return count;
}

uint64_t shadow_size(void)
{
    return allocated + sizeof shadow_cache;
}
