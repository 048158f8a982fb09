#include "common/store/stream_builder.h"

/* Just short of eight units, so that a full block has little padding. */
enum { FULL_SIZE = 8 * BLOCK_UNIT - 256, MAX_RECORD_HEADER_SIZE = 1 + MAX_VARINT_SIZE };

struct thread_builder {
    struct stream_builder *stream;
    struct thread_identity identity;
    uint8_t *records;
    size_t used, room;
    struct sample_history history;
};

void stream_builder_flush(struct stream_builder *stream)
{
    if (stream->records)
        stream->sink->put(stream->sink, stream->number, BLOCK_PROCESS,
                          cursor_over(stream->records->data, stream->records->len));
    g_clear_pointer(&stream->records, g_byte_array_unref);
}

void stream_builder_add(struct stream_builder *stream, struct process_fields fields)
{
    uint8_t header[MAX_RECORD_HEADER_SIZE] = {(uint8_t)fields.type},
            payload[MAX_PROCESS_RECORD_SIZE];
    const size_t size = encode_process_record(payload, stream->serial++, &fields);
    stream->records = stream->records ? stream->records : g_byte_array_new();
    g_byte_array_append(stream->records, header, (guint)(put_varint(header + 1, size) - header));
    g_byte_array_append(stream->records, payload, (guint)size);
    if (stream->records->len >= FULL_SIZE)
        stream_builder_flush(stream);
}

/* Where a payload of at most `most` bytes is to be encoded. */
static uint8_t *reserve(struct thread_builder *thread, size_t most)
{
    const size_t needed = thread->used + MAX_RECORD_HEADER_SIZE + most;
    if (needed > thread->room) {
        thread->room = 2 * needed;
        thread->records = g_realloc(thread->records, thread->room);
    }
    return thread->records + thread->used + 2; /* most lengths take one byte */
}

static void commit(struct thread_builder *thread, enum record_type type, size_t size)
{
    uint8_t length[MAX_VARINT_SIZE], *const start = thread->records + thread->used;
    const size_t length_size = (size_t)(put_varint(length, size) - length);
    if (length_size > 1)
        memmove(start + 1 + length_size, start + 2, size);
    start[0] = (uint8_t)type;
    put_varint(start + 1, size);
    thread->used += 1 + length_size + size;
}

static void add_identity(struct thread_builder *thread)
{
    commit(thread, RECORD_THREAD,
           encode_thread(reserve(thread, MAX_THREAD_RECORD_SIZE), &thread->identity));
}

void thread_builder_flush(struct thread_builder *thread)
{
    struct stream_builder *stream = thread->stream;
    if (thread->used)
        stream->sink->put(stream->sink, stream->number, BLOCK_SAMPLES,
                          cursor_over(thread->records, thread->used));
    thread->used = 0;
    sample_history_forget(&thread->history);
}

static void open_block(struct thread_builder *thread)
{
    if (thread->used >= FULL_SIZE)
        thread_builder_flush(thread);
    if (!thread->used)
        add_identity(thread);
}

struct thread_builder *thread_builder_new(struct stream_builder *stream,
                                          const struct thread_identity *identity)
{
    struct thread_builder *thread = g_new(struct thread_builder, 1); /* most is never touched */
    thread->stream = stream;
    thread->records = NULL;
    thread->used = thread->room = 0;
    sample_history_forget(&thread->history);
    thread_builder_rename(thread, identity);
    return thread;
}

void thread_builder_rename(struct thread_builder *thread, const struct thread_identity *identity)
{
    if (thread->used >= FULL_SIZE)
        thread_builder_flush(thread);
    thread->identity = *identity;
    add_identity(thread);
}

void thread_builder_add(struct thread_builder *thread, const struct sample *sample,
                        const uint64_t *frames, uint32_t depth)
{
    open_block(thread);
    const struct sample_change change =
        sample_history_compare(&thread->history, sample, frames, depth);
    uint8_t *payload =
        reserve(thread, SAMPLE_RECORD_SIZE(depth + sample->language_depth, sample->branch_count));
    commit(thread, RECORD_SAMPLE, encode_sample(payload, &thread->history, &change));
    sample_history_advance(&thread->history, &change);
}

void thread_builder_tally(struct thread_builder *thread, enum tally_kind kind, uint32_t metric,
                          uint64_t amount)
{
    open_block(thread);
    commit(thread, RECORD_TALLY,
           encode_tally(reserve(thread, MAX_TALLY_RECORD_SIZE), kind, metric, amount));
}

void thread_builder_forget_stack(struct thread_builder *thread)
{
    thread->history.stack.depth = 0;
}

void thread_builder_finish(struct thread_builder *thread)
{
    thread_builder_flush(thread);
    g_free(thread->records);
    g_free(thread);
}
