#include "collector/tracer/trace/file.h"

#include "collector/tracer/output.h"
#include "common/format/trace_format.h"

/* A file that is cut loses its last block, so a short trace has short ones. */
enum { SHORTEST_BLOCK = 2 * BLOCK_UNIT, LONGEST_BLOCK = 16 * BLOCK_UNIT };

static struct {
    uint64_t total;
    size_t used, count;
    struct block_contents blocks[BLOCKS_AT_ONCE];
    uint8_t bytes[BLOCKS_AT_ONCE * LONGEST_BLOCK + TRACE_LONGEST_PIECE + 2 * TRACE_READ_BEYOND];
} held;

void trace_file_reset(void)
{
    held.total = held.used = held.count = 0;
}

bool trace_file_flush(void)
{
    const bool is_written = output_blocks(BLOCK_TRACE, held.blocks, held.count);
    held.used = held.count = 0;
    return is_written;
}

/* Valgrind's memcpy goes a byte at a time unless both ends are aligned alike. */
static uint8_t *append(uint8_t *at, struct piece_part part)
{
    for (size_t done = 0; done < part.size; done += TRACE_READ_BEYOND)
        __builtin_memcpy(at + done, part.bytes + done, TRACE_READ_BEYOND);
    return at + part.size;
}

bool trace_file_add(const struct piece_part *parts, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += parts[i].size;
    const size_t wanted = VG_MIN(VG_MAX(held.total / 8, SHORTEST_BLOCK), LONGEST_BLOCK);
    const size_t needed = sizeof(struct block_header) + 1 + MAX_VARINT_SIZE + size;
    if (!held.count || held.blocks[held.count - 1].size + needed > wanted) {
        const bool is_full = held.count == BLOCKS_AT_ONCE || held.used > held.count * LONGEST_BLOCK;
        if (is_full && !trace_file_flush())
            return false;
        held.blocks[held.count++] = (struct block_contents){held.bytes + held.used, 0};
    }
    uint8_t *const start = held.bytes + held.used;
    *start = RECORD_TRACE_PIECE;
    uint8_t *at = put_varint(start + 1, size);
    for (size_t i = 0; i < count; i++)
        at = append(at, parts[i]);
    held.blocks[held.count - 1].size += (size_t)(at - start);
    held.used += (size_t)(at - start);
    held.total += size;
    return true;
}
