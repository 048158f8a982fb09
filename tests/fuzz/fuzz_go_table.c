/* A file's Go table and unwind tables, and walks through its code with the same bytes as a stack.
 */
#include "analyzer/symbols/dwarf_lines.h"
#include "analyzer/symbols/go_frames.h"
#include "common/copies/copy_walk.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { MOST_FUNCTIONS = 8, DEPTH = 32, PERF_REGISTERS = 33, STACK_ADDRESS = 0x7000000 };

static const struct code_object *find(void *context, uint64_t address)
{
    const struct code_object *object = context;
    return address >= object->start && address < object->end ? object : NULL;
}

static void walk_from(struct code_object *object, uint64_t pc, struct span bytes)
{
    enum { PC = REGISTER_COUNT == 16 ? 8 : 32 }; /* in perf's numbering */
    uint64_t registers[PERF_REGISTERS], frames[DEPTH];
    for (size_t i = 0; i < PERF_REGISTERS; i++)
        registers[i] = i == PC ? pc : STACK_ADDRESS;
    const struct stack_copy copy = {.register_mask = (UINT64_C(1) << PERF_REGISTERS) - 1,
                                    .registers = cursor_over(registers, sizeof registers),
                                    .bytes = cursor_over(bytes.bytes, bytes.size / 2),
                                    .chain = cursor_over(bytes.bytes, bytes.size)};
    struct stack stack = {.frames = frames, .capacity = DEPTH};
    walk_copy(&copy, find, object, &stack);
    if (stack.depth > DEPTH)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int fd = memfd_create("object", 0);
    if (write(fd, data, size) != (ssize_t)size)
        abort();
    g_autoptr(elf_file) file = elf_file_adopt(fd);
    g_autofree struct go_table *table = file ? go_table_read(file) : NULL;
    if (!table)
        return 0;
    struct code_file *code = code_file_new(file);
    g_autofree struct code_object *object = code ? code_file_place(code, 0, true) : NULL;
    g_autoptr(GHashTable) sources = source_files_new();
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct source_frame));
    struct go_function function;
    for (uint32_t i = 0; i < MIN(go_function_count(table), MOST_FUNCTIONS); i++) {
        if (!go_function_by_number(table, i, &function))
            continue;
        if (go_source_frames(table, sources, function.start, frames) && !frames->len)
            abort();
        if (object)
            walk_from(object, function.start, elf_file_section_span(file, ".data"));
    }
    code_file_free(code);
    return 0;
}
