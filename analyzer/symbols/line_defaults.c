#include "analyzer/symbols/line_defaults.h"

#include <dwarf.h>

/* Leaves the operand counts of the standard opcodes in *operand_counts. */
static struct cursor skip_header(struct cursor unit, struct cursor *operand_counts)
{
    uint64_t length = cursor_fixed(&unit, 4);
    const size_t offset_size = length == UINT32_MAX ? 8 : 4;
    length = offset_size == 8 ? cursor_fixed(&unit, 8) : length;
    struct cursor program = cursor_take(&unit, length);
    cursor_take(&program, 4); /* the version, and the sizes of an address */
    struct cursor header = cursor_take(&program, cursor_fixed(&program, offset_size));
    cursor_take(&header, 5); /* how special opcodes advance */
    *operand_counts = cursor_take(&header, cursor_fixed(&header, 1) - 1);
    return operand_counts->failed ? *operand_counts : program;
}

GArray *count_rows_in_default_file(struct span section, uint64_t offset)
{
    GArray *counts = g_array_new(false, false, sizeof(uint32_t));

    struct cursor operand_counts;
    struct cursor program = skip_header(cursor_at(&section, offset), &operand_counts);
    uint32_t rows = 0;
    for (bool has_set_file = false; cursor_left(&program);) {
        const uint64_t opcode = cursor_fixed(&program, 1);
        const bool is_special = opcode > cursor_left(&operand_counts);
        rows += !has_set_file && (is_special || opcode == DW_LNS_copy);
        if (opcode == 0) {
            struct cursor extended = cursor_string(&program);
            if (cursor_fixed(&extended, 1) == DW_LNE_end_sequence) {
                g_array_append_val(counts, rows);
                rows = 0;
                has_set_file = false;
            }
        } else if (!is_special && opcode == DW_LNS_fixed_advance_pc) {
            cursor_take(&program, 2);
        } else if (!is_special) {
            has_set_file |= opcode == DW_LNS_set_file;
            for (uint8_t i = 0; i < operand_counts.at[opcode - 1]; i++)
                cursor_varint(&program);
        }
    }
    return counts;
}
