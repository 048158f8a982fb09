#include "collector/writer/process_writer.h"

#include "collector/launch/chars.h"
#include "common/bytes.h"

struct bytes {
    const void *start;
    size_t size;
};

static struct bytes bytes_of(const char *text)
{
    const size_t length = chars_length(text);
    return (struct bytes){text, length < MAX_RECORD_TEXT_SIZE ? length : MAX_RECORD_TEXT_SIZE};
}

/* Every process record is a serial number, some numbers, then some strings. */
static bool write_record(struct process_writer *writer, enum record_type type,
                         const uint64_t *numbers, size_t number_count, const struct bytes *strings,
                         size_t string_count)
{
    const uint64_t mask = signals_block_all();
    lock_take(&writer->lock);
    uint8_t *out = put_varint(writer->payload, writer->serial);
    for (size_t i = 0; i < number_count; i++)
        out = put_varint(out, numbers[i]);
    for (size_t i = 0; i < string_count; i++) {
        out = put_varint(out, strings[i].size);
        if (strings[i].size)
            __builtin_memcpy(out, strings[i].start, strings[i].size);
        out += strings[i].size;
    }
    const size_t size = (size_t)(out - writer->payload);
    bool written = false;
    for (size_t i = 0; i < COUNT_OF(writer->copies); i++) {
        struct chain *chain = &writer->copies[i];
        if (chain_has_room(chain, size) || chain_grow(chain, writer->stream, BLOCK_PROCESS, size)) {
            chain_append(chain, type, writer->payload, size);
            written = true;
        }
    }
    writer->serial += written;
    lock_release(&writer->lock);
    signals_restore(mask);
    return written;
}

bool write_start(struct process_writer *writer, const struct process_start *start)
{
    const uint64_t numbers[] = {start->time, start->process, start->pid, start->parent_pid};
    return write_record(writer, RECORD_START, numbers, COUNT_OF(numbers),
                        &(struct bytes){start->command, start->command_size}, 1);
}

bool write_mapping(struct process_writer *writer, const struct mapping_facts *mapping)
{
    const uint64_t numbers[] = {mapping->time,
                                mapping->id,
                                mapping->kind,
                                mapping->start,
                                mapping->end - mapping->start,
                                mapping->bias,
                                mapping->file_size,
                                mapping->modified};
    const struct bytes strings[] = {{mapping->build_id, mapping->build_id_size},
                                    bytes_of(mapping->path)};
    return write_record(writer, RECORD_MAPPING, numbers, COUNT_OF(numbers), strings,
                        COUNT_OF(strings));
}

bool write_sampled(struct process_writer *writer, uint64_t mapping_id)
{
    return write_record(writer, RECORD_SAMPLED, &mapping_id, 1, NULL, 0);
}

bool write_end(struct process_writer *writer, enum end_reason reason, uint64_t time,
               uint64_t cpu_time)
{
    const uint64_t numbers[] = {time, reason, cpu_time,
                                __atomic_load_n(&writer->stream->size, __ATOMIC_RELAXED)};
    return write_record(writer, RECORD_END, numbers, COUNT_OF(numbers), NULL, 0);
}

bool write_note(struct process_writer *writer, enum note note, int error)
{
    const uint64_t numbers[] = {note, (uint64_t)error};
    return write_record(writer, RECORD_NOTE, numbers, COUNT_OF(numbers), NULL, 0);
}

bool write_unprofiled(struct process_writer *writer, enum obstacle obstacle, const char *path)
{
    const struct bytes text = bytes_of(path);
    return write_record(writer, RECORD_UNPROFILED, &(uint64_t){obstacle}, 1, &text, 1);
}

bool write_phase(struct process_writer *writer, uint64_t time, const char *label)
{
    const struct bytes text = bytes_of(label);
    return write_record(writer, RECORD_PHASE, &time, 1, &text, 1);
}

bool write_child_killed(struct process_writer *writer, uint64_t pid, uint64_t signal_number)
{
    const uint64_t numbers[] = {pid, signal_number};
    return write_record(writer, RECORD_CHILD_KILLED, numbers, COUNT_OF(numbers), NULL, 0);
}

bool write_rank(struct process_writer *writer, uint64_t rank, uint64_t rank_count)
{
    const uint64_t numbers[] = {rank, rank_count};
    return write_record(writer, RECORD_RANK, numbers, COUNT_OF(numbers), NULL, 0);
}

bool write_language_fact(struct process_writer *writer, enum language language, const void *bytes,
                         size_t size)
{
    const struct bytes fact = {bytes, size < MAX_RECORD_TEXT_SIZE ? size : MAX_RECORD_TEXT_SIZE};
    return write_record(writer, RECORD_LANGUAGE_FACT, &(uint64_t){language}, 1, &fact, 1);
}
