#include "analyzer/features/node/engine_files.h"

#include "analyzer/features/node/program.h"

static bool is_node_itself(const struct load_object *object)
{
    return load_object_is_named(object, "libnode") || strcmp(object->name, "node") == 0 ||
           strcmp(object->name, "nodejs") == 0;
}

/* Gives the file that has them, or NULL if V8 reported only a copy. */
static struct load_object *name_builtins(const struct image *image)
{
    const struct jit_table *table = image->generated->jit;
    struct load_object *engine = NULL;
    for (guint i = 0; i < table->codes->len; i++) {
        const struct jit_code *code = jit_code_at(table, i);
        if (((const struct v8_code *)code->detail)->sort != SORT_BUILTIN)
            continue;
        const struct location_in_object place = image_locate(image, code->start, code->time, NULL);
        if (!place.object || place.object->identity->kind != MAPPING_ELF)
            continue;
        if (!engine && place.object->reported_symbols)
            return place.object; /* another process has named them */
        engine = place.object;
        load_object_report_symbol(engine, place.address, code->size, code->name);
    }
    return engine;
}

struct load_object *engine_files_mark(const struct image *image)
{
    struct load_object *engine = name_builtins(image);
    const guint count = image->stream->mappings->len;
    for (guint i = 0; i < count; i++) {
        struct load_object *object = image->objects[i];
        object->is_runtime |= is_node_itself(object);
        if (is_node_itself(object) && (!engine || load_object_is_named(object, "libnode")))
            engine = object;
    }
    if (!engine)
        return NULL;
    engine->is_runtime = true;
    /* Where node is a library, the others that it needs are installed beside it. */
    g_autofree char *folder = g_path_get_dirname(engine->identity->path);
    for (guint i = 0; i < count && load_object_is_named(engine, "libnode"); i++) {
        g_autofree char *own = g_path_get_dirname(image->objects[i]->identity->path);
        image->objects[i]->is_runtime |= strcmp(own, folder) == 0;
    }
    return engine;
}

static void find_sizes(const GElf_Sym *symbol, const char *name, struct symbol_unit unit,
                       void *found)
{
    (void)unit;
    if (symbol->st_size &&
        strcmp(name, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE") == 0)
        *(GElf_Sym *)found = *symbol;
}

GBytes *engine_bytecode_sizes(struct load_object *engine)
{
    if (!engine || !load_object_file(engine))
        return NULL;
    GElf_Sym symbol = {0};
    elf_file_visit_symbols(engine->file, find_sizes, &symbol);
    if (!symbol.st_size && engine->debug_file)
        elf_file_visit_symbols(engine->debug_file, find_sizes, &symbol);
    const struct span segment = elf_file_segment_at(engine->file, symbol.st_value);
    struct cursor rest = cursor_at(&segment, symbol.st_value);
    const struct cursor table = cursor_take(&rest, symbol.st_size);
    return cursor_left(&table) ? g_bytes_new(table.at, cursor_left(&table)) : NULL;
}
