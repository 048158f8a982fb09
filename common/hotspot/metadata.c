#include "common/hotspot/metadata.h"

#include "common/base/bytes.h"
#include "common/base/chars.h"

enum { WORD = 8, HAS_LINES = 1, MOST_PLACES = 1 << 24 };

static uint64_t pointer_at(const struct hotspot *jvm, uint64_t address)
{
    const uint64_t pointer = hotspot_fetch(jvm, address, WORD);
    return pointer % WORD ? 0 : pointer;
}

static uint64_t offset_at(const struct hotspot *jvm, uint64_t address)
{
    return (uint64_t)sign_extend(hotspot_fetch(jvm, address, 4), 32);
}

/* The slot of the constant whose index is at `address`, or 0. */
static uint64_t slot_for(const struct hotspot *jvm, uint64_t pool, uint64_t address)
{
    const uint64_t index = hotspot_fetch(jvm, address, 2);
    return index && index < hotspot_fetch(jvm, pool + jvm->pool_length, 4)
               ? pool + jvm->pool_header + index * WORD
               : 0;
}

static uint64_t symbol_in(const struct hotspot *jvm, uint64_t slot)
{
    return slot ? hotspot_fetch(jvm, slot, WORD) : 0;
}

bool method_read(const struct hotspot *jvm, uint64_t method, struct method_parts *parts)
{
    const uint64_t constants = method ? pointer_at(jvm, method + jvm->method_constants) : 0,
                   pool = constants ? pointer_at(jvm, constants + jvm->constants_pool) : 0,
                   class = pool ? pointer_at(jvm, pool + jvm->pool_class) : 0;
    if (!class)
        return false;
    const uint64_t name_slot = slot_for(jvm, pool, constants + jvm->name_index);
    *parts = (struct method_parts){
        .constants = constants,
        .pool = pool,
        .class = class,
        .name_slot = name_slot,
        .bytecode = constants + jvm->constants_header,
        .bytecode_size = hotspot_fetch(jvm, constants + jvm->bytecode_size, 2),
        .class_name = symbol_in(jvm, class + jvm->class_name),
        .name = symbol_in(jvm, name_slot),
        .descriptor = symbol_in(jvm, slot_for(jvm, pool, constants + jvm->signature_index)),
        .file = symbol_in(jvm, slot_for(jvm, pool, pool + jvm->pool_file_index))};
    return parts->class_name && parts->name && parts->descriptor;
}

bool symbol_read(const struct hotspot *jvm, uint64_t symbol, char text[MAX_FACT_TEXT])
{
    const uint64_t whole = symbol ? hotspot_fetch(jvm, symbol + jvm->symbol_length, 2) : 0,
                   length = whole < MAX_FACT_TEXT ? whole : MAX_FACT_TEXT - 1;
    text[length] = '\0';
    /* Java's UTF-8 has no zero bytes. */
    const bool is_read = length && jvm->read(jvm, symbol + jvm->symbol_text, text, length) &&
                         chars_length(text) == length;
    if (!is_read)
        text[0] = '\0';
    return is_read;
}

/* A hidden class's name ends in a plus sign and an address, where JVMTI has a dot. */
bool symbol_read_signature(const struct hotspot *jvm, uint64_t symbol, char text[MAX_FACT_TEXT])
{
    char name[MAX_FACT_TEXT], *plus = NULL;
    struct chars signature = chars_in(text, MAX_FACT_TEXT);
    if (!symbol_read(jvm, symbol, name))
        return false;
    for (char *at = name; *at; at++)
        plus = *at == '+' ? at : plus;
    if (plus && chars_after(plus, "+0x"))
        *plus = '.';
    chars_add(&signature, "L");
    chars_add(&signature, name);
    chars_add(&signature, ";");
    return true;
}

/* HotSpot's CompressedReadStream. */
struct packed {
    const struct hotspot *jvm;
    uint64_t at;
    bool failed;
};

static uint8_t take_byte(struct packed *stream)
{
    uint8_t byte = 0;
    stream->failed = stream->failed || !stream->jvm->read(stream->jvm, stream->at++, &byte, 1);
    return stream->failed ? 0 : byte;
}

/* Pack200's UNSIGNED5. Since JDK 20 it leaves out the zero byte. */
static uint32_t take_number(struct packed *stream)
{
    enum { LONGEST = 5, FIRST_HIGH_BYTE = 192, BITS = 6 };
    const uint32_t excluded = stream->jvm->version >= 20;
    uint32_t sum = 0;
    for (unsigned i = 0; i < LONGEST; i++) {
        const uint32_t byte = take_byte(stream);
        stream->failed |= byte < excluded;
        sum += (byte - excluded) << BITS * i;
        if (byte < FIRST_HIGH_BYTE)
            break;
    }
    return sum;
}

/* The table follows the bytecode. A row is two small steps in one byte, or a mark and two signed
 * numbers. */
void method_put_lines(const struct hotspot *jvm, const struct method_parts *parts,
                      struct line_writer *lines)
{
    enum { LONG_ROW = 0xff, LINE_BITS = 3 };
    if (!(hotspot_fetch(jvm, parts->constants + jvm->constants_flags, 1) & HAS_LINES))
        return;
    struct packed stream = {jvm, parts->bytecode + parts->bytecode_size, false};
    uint64_t start = 0, line = 0;
    for (uint8_t row; (row = take_byte(&stream));) {
        start += row == LONG_ROW ? unzigzag(take_number(&stream)) : (uint64_t)row >> LINE_BITS;
        line += row == LONG_ROW ? unzigzag(take_number(&stream)) : row % (1U << LINE_BITS);
        if (stream.failed || !java_put_line(lines, start, line))
            break;
    }
}

struct compiled_parts compiled_read(const struct hotspot *jvm, uint64_t blob)
{
    struct compiled_parts parts = {.method = pointer_at(jvm, blob + jvm->compiled_method),
                                   .places = offset_at(jvm, blob + jvm->places_offset),
                                   .original_pc = offset_at(jvm, blob + jvm->original_pc)};
    if (jvm->version < 25) {
        parts.code = hotspot_fetch(jvm, blob + jvm->joined.code, WORD);
        parts.places += blob;
        parts.places_end = blob + offset_at(jvm, blob + jvm->joined.places_end);
        parts.scopes = hotspot_fetch(jvm, blob + jvm->joined.scopes, WORD);
        parts.metadata = blob + offset_at(jvm, blob + jvm->joined.metadata);
        parts.deoptimisers[0] = hotspot_fetch(jvm, blob + jvm->joined.deoptimiser, WORD);
        parts.deoptimisers[1] = hotspot_fetch(jvm, blob + jvm->joined.handle_deoptimiser, WORD);
        return parts;
    }
    const uint64_t constant = hotspot_fetch(jvm, blob + jvm->split.constant, WORD);
    parts.code = blob + offset_at(jvm, blob + jvm->split.code);
    parts.places += constant;
    parts.places_end = parts.scopes = constant + offset_at(jvm, blob + jvm->split.scopes);
    parts.metadata =
        pointer_at(jvm, blob + jvm->split.changing) + offset_at(jvm, blob + jvm->split.metadata);
    parts.deoptimisers[0] = blob + offset_at(jvm, blob + jvm->split.deoptimiser);
    parts.deoptimisers[1] = blob + offset_at(jvm, blob + jvm->split.handle_deoptimiser);
    return parts;
}

/* The first place whose PC is above `address`, or 0. */
static uint64_t place_after(const struct hotspot *jvm, const struct compiled_parts *parts,
                            uint64_t address)
{
    const uint64_t size = jvm->place_size,
                   count = size ? (parts->places_end - parts->places) / size : 0;
    if (count > MOST_PLACES)
        return 0;
    uint64_t low = 0;
    for (uint64_t high = count; low < high;) {
        const uint64_t middle = (low + high) / 2;
        if (parts->code + offset_at(jvm, parts->places + middle * size + jvm->place_pc) > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low < count ? parts->places + low * size : 0;
}

/* A scope starts with its caller's offset, its method's number from 1, and its position. */
uint32_t compiled_scopes(const struct hotspot *jvm, const struct compiled_parts *parts,
                         uint64_t address, bool must_end_there, struct scope scopes[MAX_SCOPES])
{
    const uint64_t place = place_after(jvm, parts, address);
    if (!place ||
        (must_end_there && parts->code + offset_at(jvm, place + jvm->place_pc) != address + 1))
        return 0;
    uint32_t count = 0;
    for (uint64_t offset = hotspot_fetch(jvm, place + jvm->place_scope, 4); offset; count++) {
        struct packed stream = {jvm, parts->scopes + offset, false};
        offset = take_number(&stream);
        const uint64_t number = take_number(&stream);
        const uint32_t position = take_number(&stream);
        if (stream.failed || !number || count == MAX_SCOPES)
            return 0;
        scopes[count] = (struct scope){pointer_at(jvm, parts->metadata + (number - 1) * WORD),
                                       position <= UINT16_MAX ? position : 0};
    }
    return count && scopes[count - 1].method == parts->method ? count : 0;
}
