/* The input is a sample type, a position, and the contents of a ring from there on. */
#include "collector/protocol/ring.h"
#include "common/base/bytes.h"

#include <stdlib.h>

enum { RING_SIZE = 1024 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over(data, size);
    _Alignas(uint64_t) uint8_t contents[RING_SIZE] = {0};
    struct perf_event_mmap_page page = {0};
    struct ring ring = {&page, contents, RING_SIZE, cursor_fixed(&input, 8)};
    page.data_head = page.data_tail = cursor_fixed(&input, 1) * sizeof(uint64_t);
    for (size_t i = 0; i < RING_SIZE && cursor_left(&input); i++)
        contents[page.data_head++ % RING_SIZE] = (uint8_t)cursor_fixed(&input, 1);
    struct branch branches[RING_MOST_BRANCHES];
    for (struct ring_record record; ring_next(&ring, &record, branches);)
        if (record.branch_count * sizeof *branches > RING_SIZE)
            abort();
    if (page.data_tail != page.data_head)
        abort();
    return 0;
}
