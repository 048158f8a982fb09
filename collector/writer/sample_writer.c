#include "collector/writer/sample_writer.h"

enum { MAX_THREAD_RECORD_SIZE = 32 + THREAD_NAME_SIZE };

static void append_thread(struct sample_writer *writer)
{
    const struct thread_identity *thread = &writer->thread;
    uint8_t payload[MAX_THREAD_RECORD_SIZE];
    uint8_t *out = put_varint(put_varint(payload, thread->number), thread->tid);
    size_t length = 0;
    while (length < THREAD_NAME_SIZE && thread->name[length])
        length++;
    out = put_varint(out, length);
    __builtin_memcpy(out, thread->name, length);
    chain_append(&writer->chain, RECORD_THREAD, payload, (size_t)(out - payload) + length);
}

static void forget_history(struct sample_writer *writer)
{
    writer->last_time = writer->last_data_address = 0;
    writer->last_stack.depth = writer->last_words.depth = 0;
    __builtin_memset(writer->last_weight, 0, sizeof writer->last_weight);
}

static bool start_block(struct sample_writer *writer, size_t size)
{
    if (!chain_grow(&writer->chain, writer->stream, BLOCK_SAMPLES, size + MAX_THREAD_RECORD_SIZE))
        return false;
    forget_history(writer);
    append_thread(writer);
    return true;
}

bool write_thread(struct sample_writer *writer, const struct thread_identity *thread)
{
    writer->thread = *thread;
    if (chain_has_room(&writer->chain, MAX_THREAD_RECORD_SIZE)) {
        append_thread(writer);
        return true;
    }
    chain_release(&writer->chain, writer->stream); /* nothing more may pass for the old thread's */
    return start_block(writer, 0);
}

static uint8_t *put_optional_fields(const struct sample_writer *writer, const struct sample *sample,
                                    uint32_t flags, uint64_t leaf, uint8_t *out)
{
    if (flags & SAMPLE_HAS_WEIGHT)
        out = put_varint(out, sample->weight);
    if (flags & SAMPLE_HAS_EVENT_PC)
        out = put_varint(out, zigzag(sample->event_pc - leaf));
    if (flags & SAMPLE_HAS_DATA_ADDRESS) {
        out = put_varint(out, zigzag(sample->data_address - writer->last_data_address));
        out = put_varint(out, sample->data_place);
    }
    if (flags & SAMPLE_HAS_DATA_SOURCE)
        out = put_varint(out, sample->data_source);
    if (flags & SAMPLE_HAS_LATENCY)
        out = put_varint(out, sample->latency);
    if (flags & SAMPLE_HAS_LAST_BRANCH) {
        out = put_varint(out, zigzag(sample->branch_from - leaf));
        out = put_varint(out, zigzag(sample->branch_to - leaf));
    }
    if (flags & SAMPLE_MULTIPLEXED)
        out = put_varint(put_varint(out, sample->time_enabled), sample->time_running);
    return out;
}

/* A stack to be written, innermost first, and how many frames it shares with the last. */
struct stack_change {
    const uint64_t *frames;
    uint32_t depth, kept;
};

static struct stack_change compare_stack(const struct written_stack *last, const uint64_t *frames,
                                         uint32_t depth)
{
    const uint32_t common = depth < last->depth ? depth : last->depth;
    uint32_t kept = 0;
    while (kept < common && last->frames[kept] == frames[depth - 1 - kept])
        kept++;
    return (struct stack_change){frames, depth, kept};
}

static uint8_t *put_stack(uint8_t *out, struct stack_change change)
{
    const uint32_t added = change.depth - change.kept;
    out = put_varint(put_varint(out, change.kept), added);
    uint64_t previous = change.kept ? change.frames[added] : 0;
    for (uint32_t i = added; i--; previous = change.frames[i])
        out = put_varint(out, zigzag(change.frames[i] - previous));
    return out;
}

static void remember_stack(struct written_stack *last, struct stack_change change)
{
    for (uint32_t i = change.kept; i < change.depth; i++)
        last->frames[i] = change.frames[change.depth - 1 - i];
    last->depth = change.depth;
}

/* Encodes against the writer's history, and leaves that as it is. */
static size_t encode_sample(struct sample_writer *writer, const struct sample *sample,
                            struct stack_change stack, struct stack_change words)
{
    const bool has_new_weight = sample->weight != writer->last_weight[sample->metric];
    const uint32_t flags = sample->flags | (has_new_weight ? SAMPLE_HAS_WEIGHT : 0);
    uint8_t *out = put_varint(put_varint(writer->payload, flags), sample->metric);
    out = put_stack(put_varint(out, zigzag(sample->time - writer->last_time)), stack);
    out = put_optional_fields(writer, sample, flags, stack.depth ? stack.frames[0] : 0, out);
    if (flags & SAMPLE_HAS_LANGUAGE)
        out =
            put_stack(put_varint(put_varint(out, sample->language), sample->language_state), words);
    return (size_t)(out - writer->payload);
}

bool write_sample(struct sample_writer *writer, const struct sample *sample, const uint64_t *frames,
                  uint32_t depth)
{
    const bool has_words = sample->flags & SAMPLE_HAS_LANGUAGE;
    struct stack_change stack = compare_stack(&writer->last_stack, frames, depth), words = {0};
    if (has_words)
        words = compare_stack(&writer->last_words, sample->language_words, sample->language_depth);
    size_t size = encode_sample(writer, sample, stack, words);
    if (!chain_has_room(&writer->chain, size)) {
        /* A block has room for four times what is asked, and no frame takes over ten bytes. */
        if (!start_block(writer, size + (size_t)(stack.kept + words.kept) * 3))
            return false;
        stack.kept = words.kept = 0;
        size = encode_sample(writer, sample, stack, words);
    }
    chain_append(&writer->chain, RECORD_SAMPLE, writer->payload, size);

    remember_stack(&writer->last_stack, stack);
    if (has_words)
        remember_stack(&writer->last_words, words);
    writer->last_time = sample->time;
    writer->last_weight[sample->metric] = sample->weight;
    if (sample->flags & SAMPLE_HAS_DATA_ADDRESS)
        writer->last_data_address = sample->data_address;
    return true;
}

bool write_tally(struct sample_writer *writer, enum tally_kind kind, uint32_t metric,
                 uint64_t amount)
{
    uint8_t payload[3 * MAX_VARINT_SIZE];
    const size_t size =
        (size_t)(put_varint(put_varint(put_varint(payload, kind), metric), amount) - payload);
    if (!chain_has_room(&writer->chain, size) && !start_block(writer, size))
        return false;
    chain_append(&writer->chain, RECORD_TALLY, payload, size);
    return true;
}
