#include "analyzer/symbols/operands.h"

#include "analyzer/symbols/names.h"

#include <inttypes.h>

char *instruction_operand_name(struct load_object *object, const struct instruction *instruction)
{
    struct symbol_table *symbols = load_object_symbols(object);
    const uint64_t address = instruction->target ? instruction->target : instruction->reference;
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
