#include "collector/writer/process_writer.h"

bool write_process_record(struct process_writer *writer, struct process_fields fields)
{
    const uint64_t mask = signals_block_all();
    lock_take(&writer->lock);
    const size_t size = encode_process_record(writer->payload, writer->serial, &fields);
    bool written = false;
    for (size_t i = 0; i < COUNT_OF(writer->copies); i++) {
        struct chain *chain = &writer->copies[i];
        if (chain_has_room(chain, size) || chain_grow(chain, writer->stream, BLOCK_PROCESS, size)) {
            chain_append(chain, fields.type, writer->payload, size);
            written = true;
        }
    }
    writer->serial += written;
    lock_release(&writer->lock);
    signals_restore(mask);
    return written;
}

static bool write_pair(struct process_writer *writer, enum record_type type, uint64_t first,
                       uint64_t second)
{
    return write_process_record(writer,
                                (struct process_fields){type, 2, .numbers = {first, second}});
}

static bool write_remark(struct process_writer *writer, enum record_type type, uint64_t number,
                         struct record_string text)
{
    return write_process_record(writer, (struct process_fields){type, 1, 1, {number}, {text}});
}

bool write_start(struct process_writer *writer, const struct process_start *start)
{
    return write_process_record(writer, start_fields(start));
}

bool write_mapping(struct process_writer *writer, const struct mapping_facts *mapping)
{
    return write_process_record(writer, mapping_fields(mapping));
}

bool write_sampled(struct process_writer *writer, uint64_t mapping_id)
{
    return write_process_record(
        writer, (struct process_fields){RECORD_SAMPLED, 1, .numbers = {mapping_id}});
}

bool write_end(struct process_writer *writer, enum end_reason reason, uint64_t time,
               uint64_t cpu_time)
{
    const uint64_t size = __atomic_load_n(&writer->stream->size, __ATOMIC_RELAXED);
    return write_process_record(writer, end_fields(reason, time, cpu_time, size));
}

bool write_note(struct process_writer *writer, enum note note, int error)
{
    return write_pair(writer, RECORD_NOTE, note, (uint64_t)error);
}

bool write_unprofiled(struct process_writer *writer, enum obstacle obstacle, const char *path)
{
    return write_remark(writer, RECORD_UNPROFILED, obstacle, record_text(path));
}

bool write_phase(struct process_writer *writer, uint64_t time, const char *label)
{
    return write_remark(writer, RECORD_PHASE, time, record_text(label));
}

bool write_child_killed(struct process_writer *writer, uint64_t pid, uint64_t signal_number,
                        uint64_t time)
{
    return write_process_record(
        writer,
        (struct process_fields){RECORD_CHILD_KILLED, 3, .numbers = {pid, signal_number, time}});
}

bool write_rank(struct process_writer *writer, uint64_t rank, uint64_t rank_count)
{
    return write_pair(writer, RECORD_RANK, rank, rank_count);
}

bool write_language_fact(struct process_writer *writer, enum language language, const void *bytes,
                         size_t size)
{
    const struct record_string fact = {bytes,
                                       size < MAX_RECORD_TEXT_SIZE ? size : MAX_RECORD_TEXT_SIZE};
    return write_remark(writer, RECORD_LANGUAGE_FACT, language, fact);
}
