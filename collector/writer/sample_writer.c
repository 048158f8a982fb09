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

bool write_sample_if_room(struct sample_writer *writer, const struct sample *sample,
                          const uint64_t *frames, uint32_t depth, bool is_provisional)
{
    const struct sample_change change =
        sample_history_compare(&writer->history, sample, frames, depth);
    const size_t size = encode_sample(writer->payload, &writer->history, &change);
    if (!chain_has_room(&writer->chain, size))
        return false;
    chain_append(&writer->chain, RECORD_SAMPLE, writer->payload, size);
    if (!is_provisional)
        sample_history_advance(&writer->history, &change);
    return true;
}

bool sample_writer_make_room(struct sample_writer *writer, const struct sample *sample,
                             const uint64_t *frames, uint32_t depth)
{
    const struct sample_change change =
        sample_history_compare(&writer->history, sample, frames, depth);
    const size_t size = encode_sample(writer->payload, &writer->history, &change);
    /* A block has room for four times what is asked, and no frame takes over ten bytes. */
    return chain_has_room(&writer->chain, size) ||
           start_block(writer, size + (size_t)(change.stack.kept + change.words.kept) * 3);
}

bool write_sample(struct sample_writer *writer, const struct sample *sample, const uint64_t *frames,
                  uint32_t depth)
{
    return write_sample_if_room(writer, sample, frames, depth, false) ||
           (sample_writer_make_room(writer, sample, frames, depth) &&
            write_sample_if_room(writer, sample, frames, depth, false));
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
