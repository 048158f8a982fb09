#include "analyzer/symbols/operands.h"

#include "analyzer/symbols/jit_table.h"
#include "analyzer/symbols/names.h"

#include <inttypes.h>

/* The place of what was at the instruction's target when its code was loaded, or 0. */
static uint64_t generated_target(const struct jit_table *table,
                                 const struct instruction *instruction)
{
    const struct jit_code *code = jit_table_find(table, instruction->address);
    if (!code || !instruction->target || instruction->target - code->place < code->size)
        return instruction->target;
    return jit_table_locate(table, instruction->target - code->place + code->start, code->time)
        .place;
}

char *instruction_operand_name(struct load_object *object, const struct instruction *instruction)
{
    struct symbol_table *symbols = load_object_symbols(object);
    const uint64_t address = object->jit           ? generated_target(object->jit, instruction)
                             : instruction->target ? instruction->target
                                                   : instruction->reference;
    const char *import = instruction->reference ? symbol_table_import(symbols, address) : NULL;
    if (import || !address)
        return import ? demangle(import) : NULL;
    const struct symbol *symbol =
        instruction->target ? NULL : symbol_table_variable(symbols, address);
    if (!symbol)
        symbol = load_object_function(object, address);
    if (symbol->is_gap && !instruction->target)
        return NULL;
    g_autofree char *name = load_object_function_name(object, symbol);
    return address == symbol->start
               ? g_steal_pointer(&name)
               : g_strdup_printf("%s+0x%" PRIx64, name, address - symbol->start);
}
