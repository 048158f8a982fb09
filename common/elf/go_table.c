/* The layouts are those of pcHeader, moduledata, _func and inlinedCall in Go's runtime package. */
#include "common/elf/go_table.h"

#include "common/base/bisect.h"

#define MAGIC_1_18 UINT32_C(0xfffffff0)
#define MAGIC_1_20 UINT32_C(0xfffffff1)

enum { WORD = 8, FUNCTION_ENTRY_SIZE = 8, INLINE_INDEX_TABLE = 2, INLINE_TREE_DATA = 3 };
enum { FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2 };

/* Words of the header, and of the module's description. */
enum { HEADER_COUNT = 1, HEADER_NAMES = 4, HEADER_UNITS, HEADER_PATHS, HEADER_VALUES, HEADER_LIST };
enum { MODULE_NAMES = 1, MODULE_TEXT = 22, MODULE_DATA_1_18 = 38, MODULE_DATA_1_20 = 40 };

/* Four-byte fields of a function's record. Before Go 1.20 it had no first line. */
enum {
    FIELD_NAME = 1,
    FIELD_SIZES = 4,
    FIELD_PATHS,
    FIELD_LINES,
    FIELD_TABLE_COUNT,
    FIELD_UNIT,
    FIELD_FIRST_LINE
};

struct go_table {
    struct cursor names, units, paths, values, list, data;
    uint64_t text;
    uint32_t count;
    uint8_t instruction_size;
    bool is_1_20;
};

static struct cursor skipping(struct cursor bytes, uint64_t count)
{
    cursor_take(&bytes, count);
    return bytes;
}

/* 0 past the end. */
static uint64_t element(struct cursor array, uint64_t index, size_t size)
{
    array = skipping(array, index * size);
    return cursor_fixed(&array, size);
}

static const char *string_at(struct cursor strings, uint64_t offset)
{
    strings = skipping(strings, offset);
    return cursor_left(&strings) && *strings.at && memchr(strings.at, 0, cursor_left(&strings))
               ? (const char *)strings.at
               : NULL;
}

static struct cursor bytes_at(const struct elf_file *file, uint64_t address)
{
    const struct span segment = elf_file_segment_at(file, address);
    return cursor_at(&segment, address);
}

bool is_go_program(const struct elf_file *file)
{
    return elf_file_section(file, ".go.buildinfo", NULL) ||
           elf_file_section(file, ".gopclntab", NULL);
}

/* Some linkers leave a pointer only in its relocation. */
struct pointers {
    const struct elf_file *file;
    struct cursor relocations;
};

static uint64_t pointer_at(const struct pointers *pointers, uint64_t address)
{
    for (struct cursor rest = pointers->relocations; cursor_left(&rest);) {
        const struct cursor relocation = cursor_take(&rest, sizeof(Elf64_Rela));
        if (element(relocation, 0, WORD) == address)
            return element(relocation, 2, WORD);
    }
    return element(bytes_at(pointers->file, address), 0, WORD);
}

static bool is_header(struct cursor bytes)
{
    const uint64_t magic = cursor_fixed(&bytes, 4), padding = cursor_fixed(&bytes, 2);
    const uint64_t instruction_size = cursor_fixed(&bytes, 1);
    return (magic == MAGIC_1_18 || magic == MAGIC_1_20) && !padding && instruction_size &&
           cursor_fixed(&bytes, 1) == WORD;
}

/* The table has no section of its own once a C linker has made a position-independent file. */
static uint64_t find_header(const struct elf_file *file)
{
    static const char *const sections[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        const struct span section = elf_file_section_span(file, sections[i]);
        for (uint64_t offset = 0; offset < section.size; offset += WORD)
            if (is_header(cursor_at(&section, section.address + offset)))
                return section.address + offset;
    }
    return 0;
}

/* It starts with pointers to the header and to the names. 0 if there is none. */
static uint64_t find_module(const struct pointers *pointers, uint64_t header, uint64_t names)
{
    static const char *const sections[] = {".go.module", ".noptrdata"};
    for (struct cursor rest = pointers->relocations; cursor_left(&rest);) {
        const struct cursor relocation = cursor_take(&rest, sizeof(Elf64_Rela));
        if (element(relocation, 2, WORD) == header)
            return element(relocation, 0, WORD);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        const struct span section = elf_file_section_span(pointers->file, sections[i]);
        const struct cursor words = cursor_over(section.bytes, section.size);
        for (uint64_t word = 0; word < section.size / WORD; word++)
            if (element(words, word, WORD) == header &&
                element(words, word + MODULE_NAMES, WORD) == names)
                return section.address + word * WORD;
    }
    return 0;
}

struct go_table *go_table_read(const struct elf_file *file)
{
    const uint64_t address = is_go_program(file) ? find_header(file) : 0;
    const struct cursor header = bytes_at(file, address);
    if (!address || !is_header(header))
        return NULL;
    struct span relocations = elf_file_section_span(file, ".rela.dyn");
    if (!relocations.size)
        relocations = elf_file_section_span(file, ".rela");
    const struct pointers pointers = {file, cursor_over(relocations.bytes, relocations.size)};
    const uint64_t module =
        find_module(&pointers, address, address + element(header, HEADER_NAMES, WORD));
    if (!module)
        return NULL;
    struct go_table table = {.names = skipping(header, element(header, HEADER_NAMES, WORD)),
                             .units = skipping(header, element(header, HEADER_UNITS, WORD)),
                             .paths = skipping(header, element(header, HEADER_PATHS, WORD)),
                             .values = skipping(header, element(header, HEADER_VALUES, WORD)),
                             .list = skipping(header, element(header, HEADER_LIST, WORD)),
                             .text = pointer_at(&pointers, module + (uint64_t)MODULE_TEXT * WORD),
                             .instruction_size = (uint8_t)element(header, 6, 1),
                             .is_1_20 = element(header, 0, 4) == MAGIC_1_20};
    const uint64_t data_word = table.is_1_20 ? MODULE_DATA_1_20 : MODULE_DATA_1_18;
    table.data = bytes_at(file, pointer_at(&pointers, module + data_word * WORD));
    table.count = (uint32_t)MIN(element(header, HEADER_COUNT, WORD),
                                cursor_left(&table.list) / FUNCTION_ENTRY_SIZE);
    return g_memdup2(&table, sizeof table);
}

uint32_t go_function_count(const struct go_table *table)
{
    return table->count;
}

static uint64_t start_of(const struct go_table *table, uint64_t number)
{
    return table->text + element(table->list, 2 * number, 4);
}

static uint32_t field(const struct go_function *function, uint64_t index)
{
    return (uint32_t)element(function->record, index, 4);
}

/* Its bytes are an ID, flags, nothing, and the number of data offsets. The tables' offsets follow,
 * and then those. */
static uint64_t last_field(const struct go_table *table)
{
    return (uint64_t)FIELD_FIRST_LINE + table->is_1_20;
}

bool go_function_by_number(const struct go_table *table, uint32_t number,
                           struct go_function *function)
{
    *function = (struct go_function){
        .start = start_of(table, number),
        .end = start_of(table, (uint64_t)number + 1),
        .record = skipping(table->list, element(table->list, 2 * (uint64_t)number + 1, 4))};
    const uint32_t flags = field(function, last_field(table)) >> 8;
    function->name = string_at(table->names, field(function, FIELD_NAME));
    function->first_line = table->is_1_20 ? field(function, FIELD_FIRST_LINE) : 0;
    function->is_outermost = flags & FLAG_TOP_FRAME;
    function->moves_stack = flags & FLAG_WRITES_SP;
    return function->name && !function->record.failed && function->start < function->end;
}

bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *function)
{
    const uint32_t rank = COUNT_LEADING(table->count, i, start_of(table, i) <= address);
    return rank && go_function_by_number(table, rank - 1, function) && address < function->end;
}

/* A table is pairs of a change in the value and the length of code that has it. -1 if it has none.
 */
static int64_t value_at(const struct go_table *table, const struct go_function *function,
                        uint32_t offset, uint64_t address)
{
    struct cursor pairs = skipping(table->values, offset);
    uint64_t value = UINT64_MAX;
    for (uint64_t end = function->start; offset;) {
        const uint64_t change = cursor_difference(&pairs);
        if (pairs.failed || (!change && end != function->start))
            break;
        value += change;
        end += cursor_varint(&pairs) * table->instruction_size;
        if (address < end)
            return (int32_t)value;
    }
    return -1;
}

int64_t go_frame_size(const struct go_table *table, const struct go_function *function,
                      uint64_t address)
{
    return value_at(table, function, field(function, FIELD_SIZES), address);
}

struct go_place go_place_at(const struct go_table *table, const struct go_function *function,
                            uint64_t address)
{
    const int64_t path = value_at(table, function, field(function, FIELD_PATHS), address);
    const int64_t line = value_at(table, function, field(function, FIELD_LINES), address);
    if (path < 0 || line < 0)
        return (struct go_place){0};
    const uint64_t offset = element(table->units, field(function, FIELD_UNIT) + (uint64_t)path, 4);
    return (struct go_place){string_at(table->paths, offset), (uint32_t)line};
}

bool go_inlined_at(const struct go_table *table, const struct go_function *function,
                   uint64_t address, struct go_inlined_call *call)
{
    const uint64_t tables = last_field(table) + 1, table_count = field(function, FIELD_TABLE_COUNT);
    if (table_count <= INLINE_INDEX_TABLE ||
        field(function, last_field(table)) >> 24 <= INLINE_TREE_DATA)
        return false;
    const int64_t index =
        value_at(table, function, field(function, tables + INLINE_INDEX_TABLE), address);
    if (index < 0)
        return false;
    const uint64_t size = table->is_1_20 ? 16 : 20, name_field = table->is_1_20 ? 1 : 3;
    const struct cursor entry =
        skipping(table->data,
                 field(function, tables + table_count + INLINE_TREE_DATA) + (uint64_t)index * size);
    *call = (struct go_inlined_call){string_at(table->names, element(entry, name_field, 4)),
                                     table->is_1_20 ? (uint32_t)element(entry, 3, 4) : 0,
                                     function->start + element(entry, name_field + 1, 4)};
    return cursor_left(&entry) >= size && call->name && call->call_address < function->end;
}
