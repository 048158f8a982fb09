#include "common/format/process_encoder.h"

struct record_string record_text(const char *text)
{
    size_t length = 0;
    while (length < MAX_RECORD_TEXT_SIZE && text[length])
        length++;
    return (struct record_string){text, length};
}

struct process_fields start_fields(const struct process_start *start)
{
    return (struct process_fields){RECORD_START,
                                   4,
                                   1,
                                   {start->time, start->process, start->pid, start->parent_pid},
                                   {{start->command, start->command_size}}};
}

struct process_fields mapping_fields(const struct mapping_facts *mapping)
{
    return (struct process_fields){RECORD_MAPPING,
                                   8,
                                   mapping->shared.device ? 3 : 2,
                                   {mapping->time, mapping->id, mapping->kind, mapping->start,
                                    mapping->end - mapping->start, mapping->bias,
                                    mapping->file_size, mapping->modified},
                                   {{mapping->build_id, mapping->build_id_size},
                                    record_text(mapping->path),
                                    {&mapping->shared, sizeof mapping->shared}}};
}

struct process_fields title_fields(uint64_t time, const char *title)
{
    struct record_string text = record_text(title);
    text.size = text.size < MAX_TITLE_SIZE ? text.size : MAX_TITLE_SIZE;
    return (struct process_fields){RECORD_TITLE, 1, 1, {time}, {text}};
}

struct process_fields end_fields(enum end_reason reason, uint64_t time, uint64_t cpu_time,
                                 uint64_t stream_size)
{
    return (struct process_fields){RECORD_END, 4, .numbers = {time, reason, cpu_time, stream_size}};
}

size_t encode_process_record(uint8_t *payload, uint64_t serial, const struct process_fields *fields)
{
    uint8_t *out = put_varint(payload, serial);
    for (uint32_t i = 0; i < fields->number_count; i++)
        out = put_varint(out, fields->numbers[i]);
    for (uint32_t i = 0; i < fields->string_count; i++) {
        const struct record_string *string = &fields->strings[i];
        out = put_varint(out, string->size);
        if (string->size)
            __builtin_memcpy(out, string->start, string->size);
        out += string->size;
    }
    return (size_t)(out - payload);
}
