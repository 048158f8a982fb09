#include "common/python/reader.h"

static bool holds(const struct span *span, uint64_t first, uint64_t last)
{
    return span_contains(span, first) && span_contains(span, last);
}

static bool probe(struct reader *reader, uint64_t first, uint64_t last)
{
    for (uint64_t page = first / PROBED_PAGE_SIZE; page <= last / PROBED_PAGE_SIZE; page++) {
        uint64_t *probed = &reader->probed[page % PROBED_PAGES];
        if (*probed != page && !reader->is_readable(page * PROBED_PAGE_SIZE))
            return false;
        *probed = page;
    }
    return true;
}

const uint8_t *reader_view(struct reader *reader, uint64_t address, uint64_t size)
{
    const uint64_t last = address + (size ? size - 1 : 0);
    if (address < PROBED_PAGE_SIZE || last < address || size > LARGEST_VIEW)
        return NULL;
    if (reader->care == CARE_COPY)
        return reader->read(reader, address, reader->copy, size) ? reader->copy : NULL;
    return reader->care == CARE_NONE || holds(&reader->own_frames, address, last) ||
                   holds(&reader->own_stack, address, last) || probe(reader, address, last)
               ? (const uint8_t *)address
               : NULL;
}
