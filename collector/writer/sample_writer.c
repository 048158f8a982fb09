#include "collector/writer/sample_writer.h"

static void append_thread(struct sample_writer *writer)
{
    uint8_t payload[MAX_THREAD_RECORD_SIZE];
    chain_append(&writer->chain, RECORD_THREAD, payload, encode_thread(payload, &writer->thread));
}

static bool start_block(struct sample_writer *writer, size_t size)
{
    if (!chain_grow(&writer->chain, writer->stream, BLOCK_SAMPLES, size + MAX_THREAD_RECORD_SIZE))
        return false;
    sample_history_forget(&writer->history);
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

bool write_sample(struct sample_writer *writer, const struct sample *sample, const uint64_t *frames,
                  uint32_t depth)
{
    struct sample_change change = sample_history_compare(&writer->history, sample, frames, depth);
    size_t size = encode_sample(writer->payload, &writer->history, &change);
    if (!chain_has_room(&writer->chain, size)) {
        /* A block has room for four times what is asked, and no frame takes over ten bytes. */
        if (!start_block(writer, size + (size_t)(change.stack.kept + change.words.kept) * 3))
            return false;
        change.stack.kept = change.words.kept = 0;
        size = encode_sample(writer->payload, &writer->history, &change);
    }
    chain_append(&writer->chain, RECORD_SAMPLE, writer->payload, size);
    sample_history_advance(&writer->history, &change);
    return true;
}

bool write_tally(struct sample_writer *writer, enum tally_kind kind, uint32_t metric,
                 uint64_t amount)
{
    uint8_t payload[MAX_TALLY_RECORD_SIZE];
    const size_t size = encode_tally(payload, kind, metric, amount);
    if (!chain_has_room(&writer->chain, size) && !start_block(writer, size))
        return false;
    chain_append(&writer->chain, RECORD_TALLY, payload, size);
    return true;
}
