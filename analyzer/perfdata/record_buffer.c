#include "analyzer/perfdata/record_buffer.h"

#include <linux/perf_event.h>

enum { CHUNK_SIZE = 1 << 19, LONGEST_RECORD = UINT16_MAX };

struct chunk {
    uint64_t latest;
    uint8_t bytes[CHUNK_SIZE];
};

uint8_t *record_buffer_room(struct record_buffer *buffer, uint64_t latest, size_t *room)
{
    struct chunk *const full = buffer->current;
    if (!full || CHUNK_SIZE - buffer->filled < LONGEST_RECORD) {
        buffer->current =
            buffer->spare.length ? g_queue_pop_tail(&buffer->spare) : g_new(struct chunk, 1);
        buffer->filled -= buffer->taken;
        if (full) {
            memcpy(buffer->current->bytes, full->bytes + buffer->taken, buffer->filled);
            full->latest = latest;
            g_queue_push_tail(&buffer->kept, full);
        }
        buffer->taken = 0;
    }
    *room = CHUNK_SIZE - buffer->filled;
    return buffer->current->bytes + buffer->filled;
}

const void *record_buffer_take(struct record_buffer *buffer)
{
    const size_t skipped = MIN(buffer->to_skip, buffer->filled - buffer->taken);
    buffer->to_skip -= skipped;
    buffer->taken += skipped;
    struct perf_event_header header;
    if (buffer->filled - buffer->taken < sizeof header)
        return NULL;
    const uint8_t *const record = buffer->current->bytes + buffer->taken;
    memcpy(&header, record, sizeof header);
    buffer->is_corrupt = header.size < sizeof header;
    if (buffer->is_corrupt || buffer->filled - buffer->taken < header.size)
        return NULL;
    buffer->taken += header.size;
    return record;
}

void record_buffer_restart(struct record_buffer *buffer)
{
    buffer->filled = buffer->taken;
    buffer->to_skip = 0;
    buffer->is_corrupt = false;
}

uint64_t record_buffer_size(const struct record_buffer *buffer)
{
    return (uint64_t)buffer->kept.length * CHUNK_SIZE;
}

void record_buffer_release(struct record_buffer *buffer, uint64_t time)
{
    while (buffer->kept.length &&
           ((struct chunk *)g_queue_peek_head(&buffer->kept))->latest <= time)
        g_queue_push_tail(&buffer->spare, g_queue_pop_head(&buffer->kept));
}

void record_buffer_clear(struct record_buffer *buffer)
{
    g_queue_clear_full(&buffer->kept, g_free);
    g_queue_clear_full(&buffer->spare, g_free);
    g_free(buffer->current);
}
