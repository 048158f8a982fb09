#include "collector/wall/exports.h"

#include "common/perf/lost_languages.h"

struct search {
    GHashTable *found;
    const char *prefix;
    uint64_t bias;
};

static void note(const GElf_Sym *symbol, const char *name, struct symbol_unit unit, void *context)
{
    (void)unit;
    const struct search *search = context;
    if (g_str_has_prefix(name, search->prefix))
        g_hash_table_insert(search->found, g_strdup(name),
                            GSIZE_TO_POINTER(search->bias + symbol->st_value));
}

GHashTable *exports_of(struct watched_image *image, enum language language, const char *prefix)
{
    struct regions *regions = &image->process.regions;
    g_autoptr(GHashTable) found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (GTreeNode *node = range_map_after(regions->all, 0); node; node = g_tree_node_next(node)) {
        struct region *region = g_tree_node_key(node);
        if (region->file->kind != REGION_FILE || language_of_file(region->file->path) != language)
            continue;
        region_place(regions, region, &image->shared->tasks.files, image->process.pid);
        if (region->high)
            elf_file_visit_symbols(region->file->elf, note,
                                   &(struct search){found, prefix, region->bias});
        if (g_hash_table_size(found))
            return g_steal_pointer(&found);
    }
    return NULL;
}
