/* The input is an .eh_frame_hdr section and the .eh_frame that follows it. */
#include "common/unwind/table_rule.h"

#include <stdlib.h>

enum { ADDRESS = 0x100000 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const struct span span = {bytes, ADDRESS, size};
    struct frame_index index = {.frames_address = ADDRESS};
    frame_index_init(&index, &span, ADDRESS);
    uint64_t position = index.frames_address;
    for (struct frame_description next, found; eh_frame_next(&span, &position, &next);) {
        table_rule(&next, next.start + (next.end - next.start) / 2);
        table_rule(&next, next.end - 1);
        if (eh_frame_find(&index, &span, next.start, &found) &&
            (found.start > next.start || found.end <= next.start))
            abort();
    }
    return 0;
}
