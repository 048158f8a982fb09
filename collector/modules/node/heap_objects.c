#include "collector/modules/node/heap_objects.h"

#include "collector/modules/node/engine.h"

/* The same in every version that has a layout. */
enum {
    WORD = 8,
    OBJECT_TAG = 1,
    WEAK_TAG = 2,
    MAP_TYPE = 12,
    ARRAY_LENGTH = 8,
    ARRAY_ELEMENTS = 16,
    HEADER_CODE = 8,
    DEBUG_INFO_SCRIPT = 24,
    SCRIPT_NAME = 16,
    SCRIPT_LINE_OFFSET = 24,
    SCRIPT_LINE_ENDS = 56,
    SCRIPT_ID = 64,
    INLINING_SIZE = 16,
};

enum {
    FIRST_NON_STRING = 128,
    STRING_SHAPE = 7,
    STRING_FLAT = 0,
    STRING_JOINED = 1,
    STRING_EXTERNAL = 2,
    STRING_SLICED = 3,
    STRING_THIN = 5,
    STRING_IS_LATIN1 = 8,
    STRING_IS_UNCACHED = 16, /* for an external one: it lacks the pointer to its text */
    STRING_LENGTH = 12,
    STRING_FIRST = 16, /* its text, its first half, or the string that it stands for */
    STRING_SECOND = 24,
};

static const void *address_of(uint64_t object, int32_t offset)
{
    return (const void *)(object - OBJECT_TAG + (uint64_t)offset);
}

static uint64_t field(uint64_t object, int32_t offset)
{
    return object ? *(const uint64_t *)address_of(object, offset) : 0;
}

static int32_t small_integer(uint64_t tagged)
{
    return (int32_t)(tagged >> 32);
}

/* -2 for what is no object, since -1 stands for a type that this version lacks. */
static int32_t type_of(uint64_t tagged)
{
    return tagged % WORD == OBJECT_TAG ? *(const uint16_t *)address_of(field(tagged, 0), MAP_TYPE)
                                       : -2;
}

static uint64_t if_of_type(uint64_t tagged, int32_t type)
{
    return type_of(tagged) == type ? tagged : 0;
}

static uint64_t if_of_types(uint64_t tagged, const int32_t types[2])
{
    return if_of_type(tagged, types[0]) | if_of_type(tagged, types[1]);
}

static uint32_t length_of(uint64_t array)
{
    return (uint32_t)small_integer(field(array, ARRAY_LENGTH));
}

static uint64_t element(uint64_t array, int32_t index)
{
    return array % WORD == OBJECT_TAG && (uint32_t)index < length_of(array)
               ? field(array, ARRAY_ELEMENTS + WORD * index)
               : 0;
}

static struct cursor bytes_of(uint64_t tagged)
{
    const uint64_t array = if_of_types(tagged, v8.layout.byte_array_types);
    return array ? cursor_over(address_of(array, ARRAY_ELEMENTS), length_of(array))
                 : (struct cursor){0};
}

/* Before V8 12, a function that is being debugged or covered has its script one step further. */
uint64_t v8_function_script(uint64_t function)
{
    const struct heap_layout *layout = &v8.layout;
    const uint64_t held =
        field(if_of_type(function, layout->function_type), layout->function_script);
    const bool is_debugged = type_of(held) == layout->debug_info_type;
    return if_of_type(is_debugged ? field(held, DEBUG_INFO_SCRIPT) : held, layout->script_type);
}

uint32_t v8_function_number(uint64_t function)
{
    return function ? *(const uint32_t *)address_of(function, v8.layout.function_number) : 0;
}

uint32_t v8_script_id(uint64_t script)
{
    return (uint32_t)small_integer(field(script, SCRIPT_ID));
}

int32_t v8_script_line_offset(uint64_t script)
{
    return small_integer(field(script, SCRIPT_LINE_OFFSET));
}

static uint32_t string_length(uint64_t string)
{
    return *(const uint32_t *)address_of(string, STRING_LENGTH);
}

/* A UTF-16 unit, or 0 if it cannot be had. */
static uint32_t string_unit(uint64_t string, uint32_t index)
{
    for (int32_t type; (type = type_of(string)) >= 0 && type < FIRST_NON_STRING;) {
        const int32_t shape = type & STRING_SHAPE;
        if (shape == STRING_FLAT || (shape == STRING_EXTERNAL && !(type & STRING_IS_UNCACHED))) {
            const void *text = shape == STRING_FLAT ? address_of(string, STRING_FIRST)
                                                    : (const void *)field(string, STRING_SECOND);
            return type & STRING_IS_LATIN1 ? ((const uint8_t *)text)[index]
                                           : ((const uint16_t *)text)[index];
        }
        if (shape != STRING_JOINED && shape != STRING_SLICED && shape != STRING_THIN)
            break;
        const uint64_t first = field(string, STRING_FIRST);
        if (shape == STRING_SLICED)
            index += (uint32_t)small_integer(field(string, STRING_SECOND));
        const bool is_in_second = shape == STRING_JOINED && index >= string_length(first);
        index -= is_in_second ? string_length(first) : 0;
        string = is_in_second ? field(string, STRING_SECOND) : first;
    }
    return 0;
}

static void add_utf8(struct chars *text, uint32_t point)
{
    const uint32_t more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    char bytes[4] = {(char)((more ? 0xff80U >> more : 0) | point >> 6 * more)};
    for (uint32_t i = 1; i <= more; i++)
        bytes[i] = (char)(0x80 | (point >> 6 * (more - i) & 0x3f));
    chars_add_part(text, bytes, more + 1);
}

void v8_script_add_name(uint64_t script, struct chars *name)
{
    const uint64_t string = field(script, SCRIPT_NAME);
    const int32_t type = type_of(string);
    const uint32_t length = type >= 0 && type < FIRST_NON_STRING ? string_length(string) : 0;
    for (uint32_t i = 0, unit; i < length && !name->overflowed && (unit = string_unit(string, i));
         i++) {
        const bool starts_pair = unit >> 10 == 0xd800 >> 10 && i + 1 < length;
        add_utf8(name, starts_pair
                           ? 0x10000 + ((unit & 0x3ff) << 10 | (string_unit(string, ++i) & 0x3ff))
                           : unit);
    }
}

uint8_t *v8_script_put_lines(uint64_t script, uint8_t *out, const uint8_t *limit)
{
    const uint64_t ends = if_of_type(field(script, SCRIPT_LINE_ENDS), v8.layout.array_type);
    uint8_t *at = out;
    for (int32_t i = 0, start = 0; (uint32_t)i < length_of(ends); i++) {
        if (limit - at < MAX_VARINT_SIZE)
            return out;
        const int32_t end = small_integer(element(ends, i)) + 1;
        at = put_varint(at, (uint32_t)(end - start));
        start = end;
    }
    return at;
}

static struct code_tables tables_of(uint64_t bytecode)
{
    const struct heap_layout *layout = &v8.layout;
    return (struct code_tables){
        .positions = bytes_of(field(bytecode, layout->bytecode_positions)),
        .bytecode =
            cursor_over(address_of(bytecode, layout->bytecode_header), length_of(bytecode))};
}

struct code_tables v8_tables_of_bytecode(uint64_t start)
{
    const uint64_t bytecode = if_of_type(start - (uint64_t)v8.layout.bytecode_header + OBJECT_TAG,
                                         v8.layout.bytecode_type);
    return (struct code_tables){.positions =
                                    bytecode ? tables_of(bytecode).positions : (struct cursor){0}};
}

struct code_tables v8_tables_of_machine_code(uint64_t start)
{
    const struct heap_layout *layout = &v8.layout;
    const uint64_t header = start - (uint64_t)layout->code_header + OBJECT_TAG;
    const uint64_t code =
        if_of_type(layout->is_code_apart ? field(header, HEADER_CODE) : header, layout->code_type);
    const uint64_t origin = field(code, layout->code_origin);
    const struct cursor table = bytes_of(field(code, layout->code_positions));
    if (if_of_type(origin, layout->bytecode_type)) {
        struct code_tables baseline = tables_of(origin);
        baseline.steps = table;
        return baseline;
    }
    return if_of_types(origin, layout->origin_types)
               ? (struct code_tables){.positions = table, .origin = origin}
               : (struct code_tables){0};
}

static struct cursor inlinings_of(uint64_t origin)
{
    return bytes_of(element(origin, v8.layout.inlinings_index));
}

uint32_t v8_inlining_count(uint64_t origin)
{
    const struct cursor all = inlinings_of(origin);
    return (uint32_t)(cursor_left(&all) / INLINING_SIZE);
}

struct inlining v8_inlining_at(uint64_t origin, uint32_t index, uint64_t host)
{
    struct cursor rest = inlinings_of(origin);
    cursor_take(&rest, (uint64_t)index * INLINING_SIZE);
    const uint64_t position = cursor_fixed(&rest, WORD);
    const int32_t literal = (int32_t)cursor_fixed(&rest, sizeof literal);
    const uint64_t held = element(element(origin, v8.layout.literals_index), literal);
    const uint64_t function = literal < 0 ? host : held & ~(uint64_t)WEAK_TAG;
    /* A weak reference that has been cleared is left with its tags alone. */
    return (struct inlining){
        position, function == OBJECT_TAG ? 0 : if_of_type(function, v8.layout.function_type)};
}
