/* A load object's symbols, stubs, unwind and exception tables, machine code and line programs and
 * package index; and the same bytes as a JIT compiler's map, a symbol and a list of ranges. */
#include "analyzer/symbols/dwarf_sections.h"
#include "analyzer/symbols/function_code.h"
#include "analyzer/symbols/line_defaults.h"
#include "analyzer/symbols/names.h"
#include "analyzer/symbols/range_list.h"
#include "analyzer/symbols/ranges.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { MOST_FUNCTIONS = 32 };

static void read_functions(struct load_object *object)
{
    const struct span text = elf_file_section_span(object->file, ".text");
    uint64_t address = text.address;
    for (int i = 0; i < MOST_FUNCTIONS && span_contains(&text, address); i++) {
        const struct symbol *function = load_object_function(object, address);
        if (address < function->start || (address >= function->end && function->end != UINT64_MAX))
            abort();
        const struct function_code *code = function_code_at(object, address);
        const struct span bytes = elf_file_segment_at(object->file, address);
        if (code)
            g_free(load_object_architecture(object)->text(
                &bytes, code->instructions[code->count - 1].address));
        address = function->end;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct symbol_table *map = symbol_table_parse_map((const char *)data, size);
    symbol_table_function(map, 0x1000);
    symbol_table_free(map);
    g_autofree char *symbol = g_strndup(size ? (const char *)data : "", size);
    g_free(demangle(symbol));
    const struct range_lists lists = {{data, 0, size}, 0, {data, 0, size}};
    g_autoptr(GArray) ranges = ranges_new();
    range_list_add(&lists, range_list_offset(&lists, 0), 0, ranges, 0);

    const int fd = memfd_create("object", 0);
    if (write(fd, data, size) != (ssize_t)size)
        abort();
    const struct file_identity identity = {MAPPING_ELF, "/nonexistent/object", "", 0, 0};
    struct load_object *object = load_object_new("/nonexistent", NULL, &identity);
    object->file = elf_file_adopt(fd);
    object->has_opened = true;
    object->companions.key = "key";
    if (object->file) {
        bool needs_shared;
        read_functions(object);
        g_autoptr(GArray) sections = dwarf_sections_read(object->file);
        g_array_unref(count_rows_in_default_file(dwarf_sections_find(sections, ".debug_line"), 0));
        GArray *unit = dwarf_sections_of_unit(sections, 0);
        g_clear_pointer(&unit, g_array_unref);
        companions_debug_file(&object->companions, object->file, "");
        companions_shared_dwarf(&object->companions, object->file, &needs_shared);
    }
    load_object_free(object);
    return 0;
}
