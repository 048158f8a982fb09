/* Cuts a stream of bytes into perf's records, and keeps each where it is until its turn in time has
 * come. So memory follows how far the records are out of order, and not their number. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Zero is an empty one. */
struct record_buffer {
    struct chunk *current;
    size_t taken, filled;
    GQueue kept, spare;
    uint64_t to_skip; /* bytes that are no records, from the next on */
    bool is_corrupt;  /* a record is shorter than its header, so the next cannot be found */
};

/* Where more bytes go, once every whole record has been taken. `latest` is no earlier than those.
 */
uint8_t *record_buffer_room(struct record_buffer *buffer, uint64_t latest, size_t *room);

static inline void record_buffer_fill(struct record_buffer *buffer, size_t size)
{
    buffer->filled += size;
}

/* The next whole record, or NULL. */
const void *record_buffer_take(struct record_buffer *buffer);

/* Whether it stands in the middle of a record, or of what is to be skipped. */
static inline bool record_buffer_is_midway(const struct record_buffer *buffer)
{
    return buffer->taken < buffer->filled || buffer->to_skip;
}

/* Forgets what is left, to go on with another stream. */
void record_buffer_restart(struct record_buffer *buffer);

/* The bytes that records are kept in. */
uint64_t record_buffer_size(const struct record_buffer *buffer);

/* Records no later than `time` are no longer needed. */
void record_buffer_release(struct record_buffer *buffer, uint64_t time);
void record_buffer_clear(struct record_buffer *buffer);
