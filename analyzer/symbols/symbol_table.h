/* The functions and variables of one load object, by address.
 *
 * Every code address belongs to exactly one function. Code without a symbol gets its bounds from
 * the unwind tables, or else is the gap between its neighbours; it never takes a neighbour's name.
 */
#pragma once

#include "common/elf/elf_file.h"

struct symbol {
    uint64_t start, end;
    const char *name; /* as stored; NULL if it has none */
    struct symbol_unit unit;
    bool is_stub; /* in a procedure linkage table */
    bool is_gap;  /* its start need not be that of a function, or of an instruction */
    /* NULL, or a list that ends in NULL: other functions that may have been folded into it, and
     * repeats of its own name. */
    const char *const *aliases;
    uint64_t slot; /* of the global offset table, that a stub jumps through */
};

struct symbol_table;

/* Either file may be NULL; both must outlive the table. */
struct symbol_table *symbol_table_read(const struct elf_file *file,
                                       const struct elf_file *debug_file);

/* From the lines "START SIZE NAME" that a JIT compiler writes for perf. They have no times,
 * so where they overlap, the later one counts. */
struct symbol_table *symbol_table_parse_map(const char *text, size_t size);

/* Adds those of the struct symbol whose code has no name yet. Their names must outlive the table.
 * Call it before any look-up. */
void symbol_table_fill_in(struct symbol_table *table, const GArray *functions);

void symbol_table_free(struct symbol_table *table);

/* Never NULL, and the same pointer for the whole function. */
const struct symbol *symbol_table_function(struct symbol_table *table, uint64_t address);

const struct symbol *symbol_table_variable(const struct symbol_table *table, uint64_t address);

/* Adds to `names` those of the other functions that are said to hold `address`. */
void symbol_table_rivals(const struct symbol_table *table, uint64_t address, GPtrArray *names);

/* The function of that name that code from the unit of that number would mean, or NULL. */
const struct symbol *symbol_table_named(struct symbol_table *table, const char *name,
                                        uint32_t unit);

bool symbol_table_has_namesakes(struct symbol_table *table, const char *name);

/* The name of what the loader puts in that slot of the global offset table, or NULL. */
const char *symbol_table_import(struct symbol_table *table, uint64_t slot);

/* The exception table of the function that starts at `start`, or 0. */
uint64_t symbol_table_exceptions(const struct symbol_table *table, uint64_t start);
