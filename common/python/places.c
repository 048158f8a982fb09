#include "common/python/places.h"

#include "common/python/text.h"

static uint64_t recall(struct known_places *known, uint64_t key)
{
    uint64_t value = 0;
    lock_take(&known->lock);
    for (uint32_t way = 0; way < PLACE_WAYS; way++)
        value = known->sets[key % PLACE_SETS][way].key == key
                    ? known->sets[key % PLACE_SETS][way].value
                    : value;
    lock_release(&known->lock);
    return value;
}

static uint64_t remember(struct known_places *known, uint64_t key, uint64_t value)
{
    lock_take(&known->lock);
    struct known_place *set = known->sets[key % PLACE_SETS];
    uint32_t way = 0;
    while (way < PLACE_WAYS && set[way].value)
        way++;
    set[way < PLACE_WAYS ? way : mix64(++known->evictions) % PLACE_WAYS] =
        (struct known_place){key, value};
    lock_release(&known->lock);
    return value;
}

/* Each step is a bijection, and the last mixes well. */
static uint64_t hash_bytes(uint64_t hash, const uint8_t *bytes, uint64_t size)
{
    uint64_t done = 0, rest = 0;
    for (; size - done >= sizeof hash; done += sizeof hash) {
        hash = (hash ^ word_in(bytes + done, 0)) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 29;
    }
    for (; done < size; done++)
        rest = rest << 8 | bytes[done];
    return mix64(mix64(hash ^ rest) + size);
}

/* 0 if it cannot be read. */
static uint64_t hash_text(const struct layout *layout, struct reader *reader, uint64_t address,
                          uint64_t seed)
{
    const struct python_text text = text_view(layout, reader, address);
    return text.bytes ? hash_bytes(seed + text.width, text.bytes, text.size) : 0;
}

static struct cursor view_lines(const struct layout *layout, struct reader *reader,
                                uint64_t address)
{
    const uint64_t size = reader_word(reader, address + layout->object.size);
    const uint8_t *bytes = reader_view(reader, address + layout->object.bytes, size);
    return bytes ? cursor_over(bytes, size) : (struct cursor){.failed = true};
}

/* The file's size and time tell the analyzer whether the source that it finds is the same. One
 * that has been written since the process began may have been read before that. */
static uint32_t record_file(struct fact_keeper *keeper, const struct layout *layout,
                            struct reader *reader, uint64_t text)
{
    uint8_t fact[MAX_RECORD_TEXT_SIZE];
    char path[LONGEST_FACT_TEXT + 1];
    struct stat status = {0};
    const size_t length = keeper->find_file(
        keeper, path, text_encode(text_view(layout, reader, text), path, LONGEST_FACT_TEXT),
        &status);
    const uint32_t number = keeper->new_number(keeper);
    uint8_t *end = put_varint(put_varint(fact, PYTHON_FACT_FILE), number);
    end = put_varint(end, (uint64_t)status.st_size);
    const uint64_t modified =
        (uint64_t)status.st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)status.st_mtim.tv_nsec;
    end = put_varint(end, modified < keeper->start_time ? modified : keeper->start_time);
    __builtin_memcpy(end, path, length);
    keeper->record(keeper, fact, (size_t)(end - fact) + length);
    return number;
}

static uint32_t record_function(struct fact_keeper *keeper, const struct layout *layout,
                                struct reader *reader, const struct python_code *code,
                                uint64_t file)
{
    uint8_t fact[MAX_RECORD_TEXT_SIZE];
    const uint32_t number = keeper->new_number(keeper);
    uint8_t *end = put_varint(put_varint(fact, PYTHON_FACT_FUNCTION), number);
    end = put_varint(put_varint(end, file), code->first_line);
    end += text_encode(text_view(layout, reader, code->name), (char *)end, LONGEST_FACT_TEXT);
    keeper->record(keeper, fact, (size_t)(end - fact));
    return number;
}

static uint64_t word_for(struct fact_keeper *keeper, const struct layout *layout,
                         struct reader *reader, const struct python_code *code)
{
    const uint64_t file_key = hash_text(layout, reader, code->file, mix64(keeper->stream)),
                   function_key =
                       hash_text(layout, reader, code->name, mix64(file_key + code->first_line));
    if (!file_key || !function_key)
        return python_frame_word(0, 0);
    const struct cursor lines = view_lines(layout, reader, code->lines);
    const uint64_t place_key = hash_bytes(mix64(function_key + code->offset), lines.at,
                                          cursor_left(&lines)),
                   word = recall(keeper->known, place_key);
    if (word)
        return word;
    const uint32_t line =
        lines.failed ? 0 : line_at(layout->line_format, lines, code->first_line, code->offset);
    uint64_t function = recall(keeper->known, function_key);
    if (!function) {
        uint64_t file = recall(keeper->known, file_key);
        file = file ? file
                    : remember(keeper->known, file_key,
                               record_file(keeper, layout, reader, code->file));
        function = remember(keeper->known, function_key,
                            record_function(keeper, layout, reader, code, file));
    }
    return remember(keeper->known, place_key, python_frame_word((uint32_t)function, line));
}

bool place_of(const struct interpreter *python, struct fact_keeper *keeper, struct reader *reader,
              enum care care, struct recent_places *recent, const struct python_frame *frame,
              uint64_t *word)
{
    struct recent_place *place = &recent->all[mix64(frame->code + frame->position) % RECENT_PLACES];
    struct python_code code;
    if (place->code == frame->code && place->position == frame->position) {
        *word = place->word;
        return true;
    }
    const bool is_read = frame_read_code(python, reader, frame, &code);
    if (is_read && !code.has_begun)
        return false;
    const enum care usual = reader->care;
    reader->care = care;
    *word = is_read ? word_for(keeper, &python->layout, reader, &code) : python_frame_word(0, 0);
    reader->care = usual;
    *place = (struct recent_place){frame->code, frame->position, *word};
    return true;
}

void places_record_interpreter(const struct interpreter *python, struct fact_keeper *keeper,
                               uint64_t time, enum python_finder finder)
{
    uint8_t fact[5 * MAX_VARINT_SIZE];
    uint8_t *end = put_varint(put_varint(fact, PYTHON_FACT_INTERPRETER), python->layout.minor);
    end = put_varint(put_varint(put_varint(end, python->evaluator.address), time), finder);
    keeper->record(keeper, fact, (size_t)(end - fact));
}
