/* The table by which Go's runtime walks and names its own stacks, which stripping leaves in place.
 * It reads those of Go 1.18 and later. The file is untrusted. Addresses are those in the file. */
#pragma once

#include "common/elf/elf_file.h"

struct go_table;

struct go_function {
    uint64_t start, end;
    const char *name;
    uint32_t first_line;  /* 0 before Go 1.20 */
    bool is_outermost;    /* Go's own walks end here */
    bool moves_stack;     /* it sets the stack pointer in a way that its frame size does not tell */
    struct cursor record; /* for the functions below */
};

struct go_place {
    const char *path; /* NULL if unknown */
    uint32_t line;
};

struct go_inlined_call {
    const char *name;
    uint32_t first_line;
    uint64_t call_address; /* of an instruction whose place is the call's */
};

bool is_go_program(const struct elf_file *file);

/* NULL if the file has none. It must outlive the table and every string. Free with g_free. */
struct go_table *go_table_read(const struct elf_file *file);

uint32_t go_function_count(const struct go_table *table);
bool go_function_by_number(const struct go_table *table, uint32_t number,
                           struct go_function *function);
bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *function);

/* How far the stack pointer is below its value at the function's entry; negative if unknown. */
int64_t go_frame_size(const struct go_table *table, const struct go_function *function,
                      uint64_t address);

struct go_place go_place_at(const struct go_table *table, const struct go_function *function,
                            uint64_t address);

/* The innermost call that was inlined at `address`, if any. */
bool go_inlined_at(const struct go_table *table, const struct go_function *function,
                   uint64_t address, struct go_inlined_call *call);
