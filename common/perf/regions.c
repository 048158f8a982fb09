#include "common/perf/regions.h"

enum { MOST_SEGMENTS = 8 }; /* mappings of one file that can lie between its code and its data */

static void free_region(void *element)
{
    g_free(((struct region *)element)->code);
    g_free(element);
}

static void insert_part(struct regions *regions, const struct region *whole, uint64_t start,
                        uint64_t end)
{
    regions->all = regions->all ? regions->all : range_map_new(free_region);
    struct region *part = range_map_put(regions->all, whole, sizeof *whole, start, end);
    if (part) {
        part->offset += start - whole->start;
        part->code = NULL;
    }
}

bool regions_add(struct regions *regions, struct region added)
{
    bool covers_written = false;
    for (struct region *covered; (covered = range_map_take(regions->all, added.start, added.end));
         free_region(covered)) {
        covers_written |= covered->is_written;
        insert_part(regions, covered, covered->start, added.start);
        insert_part(regions, covered, added.end, covered->end);
    }
    insert_part(regions, &added, added.start, added.end);
    *regions = (struct regions){.all = regions->all};
    return covers_written;
}

void regions_clear(struct regions *regions)
{
    g_clear_pointer(&regions->all, g_tree_unref);
    *regions = (struct regions){0};
}

struct regions regions_copy(const struct regions *regions)
{
    struct regions copy = {0};
    for (GTreeNode *node = range_map_after(regions->all, 0); node; node = g_tree_node_next(node)) {
        struct region region = *(const struct region *)g_tree_node_key(node);
        region.is_written = false;
        insert_part(&copy, &region, region.start, region.end);
    }
    return copy;
}

/* How many lower regions map just the same pages of its file, as code. */
static unsigned rank_of(const struct regions *regions, const struct region *region)
{
    unsigned rank = 0;
    GTreeNode *node = range_map_after(regions->all, region->start);
    for (int i = 0; i < MOST_SEGMENTS && (node = g_tree_node_previous(node)); i++) {
        const struct region *other = g_tree_node_key(node);
        rank += other->is_executable && other->file == region->file &&
                other->offset == region->offset &&
                other->end - other->start == region->end - region->start;
    }
    return rank;
}

static bool is_other_code(const struct region *other, const struct region *region)
{
    return other->is_executable && other->file != region->file && other->file->kind != REGION_VDSO;
}

/* The rest of a file is not around a second mapping of its code, as V8 makes one. */
static void stop_at_other_code(const struct regions *regions, struct region *region)
{
    for (GTreeNode *node = range_map_after(regions->all, region->low); node;
         node = g_tree_node_next(node)) {
        const struct region *other = g_tree_node_key(node);
        if (other->start >= region->high)
            break;
        if (is_other_code(other, region) && other->start < region->start)
            region->low = other->end;
        else if (is_other_code(other, region))
            region->high = other->start;
    }
}

void region_place(const struct regions *regions, struct region *region,
                  const struct mapped_files *files, uint32_t pid)
{
    if (region->is_placed)
        return;
    region->is_placed = true;
    const struct elf_file *elf = mapped_file_elf(files, region->file, pid);
    uint64_t shift;
    if (!elf || !elf_file_code_shift(elf, region->offset, region->end - region->start,
                                     rank_of(regions, region), &shift))
        return;
    region->bias = region->start - region->offset - shift;
    region->low = region->start;
    region->high = region->end;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf->elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD)
            continue;
        region->low = MIN(region->low, region->bias + segment.p_vaddr);
        region->high = MAX(region->high, region->bias + segment.p_vaddr + segment.p_memsz);
    }
    stop_at_other_code(regions, region);
}

const struct code_object *region_code(struct region *region)
{
    if (region->code)
        return region->code;
    struct mapped_file *file = region->file;
    if (region->high && !file->code)
        file->code = code_file_new(file->elf);
    region->code = region->high && file->code
                       ? code_file_place(file->code, region->bias, region->is_started)
                       : g_new0(struct code_object, 1);
    region->code->start = region->start;
    region->code->end = region->end;
    return region->code;
}

struct region *regions_find_owner(struct regions *regions, uint64_t address,
                                  const struct mapped_files *files, uint32_t pid)
{
    GTreeNode *node = range_map_after(regions->all, address);
    node = node || !regions->all ? node : g_tree_node_last(regions->all);
    for (int i = 0; i < MOST_SEGMENTS && node && g_tree_node_previous(node); i++)
        node = g_tree_node_previous(node);
    for (int i = 0; i < 2 * MOST_SEGMENTS && node; i++, node = g_tree_node_next(node)) {
        struct region *region = g_tree_node_key(node);
        if (region->is_executable)
            region_place(regions, region, files, pid);
        if (region->is_executable && address >= region->low && address < region->high)
            return region;
    }
    return NULL;
}
