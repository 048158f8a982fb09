#include "collector/wall/python_search.h"

struct region_exports {
    struct python_exports exports; /* first, so that each converts to the other */
    struct watched_image *image;
    const struct region *region;
};

/* The region must have been placed. A large program has far fewer of these than of all symbols. */
static struct span dynamic_symbol(const struct region *region, const char *name)
{
    const struct elf_file *file = region->file->elf;
    if (!file)
        return (struct span){0};
    const struct span symbols = elf_file_section_span(file, ".dynsym"),
                      names = elf_file_section_span(file, ".dynstr");
    const size_t size = strlen(name) + 1;
    Elf64_Sym symbol;
    for (uint64_t at = 0; at + sizeof symbol <= symbols.size; at += sizeof symbol) {
        memcpy(&symbol, symbols.bytes + at, sizeof symbol);
        if (symbol.st_shndx != SHN_UNDEF && symbol.st_name + size <= names.size &&
            memcmp(names.bytes + symbol.st_name, name, size) == 0)
            return (struct span){NULL, symbol.st_value + region->bias, symbol.st_size};
    }
    return (struct span){0};
}

/* A program that uses a variable of libpython's may have the only copy that counts. */
static struct span find_export(const struct python_exports *exports, const char *name)
{
    const struct region_exports *self = (const struct region_exports *)exports;
    const struct span own = dynamic_symbol(self->region, name);
    if (!own.address || self->region->is_started || strcmp(name, EVALUATOR_NAME) == 0)
        return own;
    for (GTreeNode *node = range_map_after(self->image->process.regions.all, 0); node;
         node = g_tree_node_next(node)) {
        const struct region *region = g_tree_node_key(node);
        const struct span copy = region->is_started && region->is_placed
                                     ? dynamic_symbol(region, name)
                                     : (struct span){0};
        if (copy.address)
            return copy;
    }
    return own;
}

/* One that has the evaluator is tried again, since a false frame may have led to it too soon. */
static bool examine(struct python_search *search, struct watched_image *image, uint64_t address,
                    const struct code_object *object, struct reader *reader)
{
    const struct region_exports exports = {
        {find_export}, image, regions_find(&image->process.regions, address)};
    if (!dynamic_symbol(exports.region, EVALUATOR_NAME).address) {
        g_hash_table_add(search->rejected, GSIZE_TO_POINTER(object->identity));
        return false;
    }
    if (!interpreter_identify(&exports.exports, reader, &search->python))
        return false;
    interpreter_place(&search->python, object);
    search->identity = object->identity;
    return true;
}

bool python_search_update(struct python_search *search, struct watched_image *image,
                          const struct stack *stack, struct reader *reader)
{
    const struct code_object *object =
        search->identity ? watched_image_code(image, search->python.evaluator.address, false)
                         : NULL;
    if (object && object->identity == search->identity)
        return false;
    search->identity = 0;
    search->rejected = search->rejected ? search->rejected : g_hash_table_new(NULL, NULL);
    object = NULL;
    /* From the outside in, since an extension may link a second copy. */
    for (uint32_t i = stack->depth; i--;) {
        const uint64_t address = stack->frames[i] - 1;
        if (object && address >= object->start && address < object->end)
            continue;
        object = watched_image_code(image, address, false);
        if (object && object->segment_count &&
            !g_hash_table_contains(search->rejected, GSIZE_TO_POINTER(object->identity)) &&
            examine(search, image, address, object, reader))
            return true;
    }
    return false;
}

void python_search_clear(struct python_search *search)
{
    g_clear_pointer(&search->rejected, g_hash_table_unref);
}
