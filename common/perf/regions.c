#include "common/perf/regions.h"

enum { MOST_SEGMENTS = 8 }; /* mappings of one file that can lie between its code and its data */

static struct region *region_at(const struct regions *regions, guint index)
{
    return &g_array_index(regions->all, struct region, index);
}

/* The index of the first that ends after `address`. */
static guint first_after(const struct regions *regions, uint64_t address)
{
    guint low = 0, high = regions->all->len;
    while (low < high) {
        const guint middle = low + (high - low) / 2;
        if (region_at(regions, middle)->end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void clear_region(void *element)
{
    g_free(((struct region *)element)->code);
}

static GArray *array_of_regions(guint room)
{
    GArray *all = g_array_sized_new(false, false, sizeof(struct region), room);
    g_array_set_clear_func(all, clear_region);
    return all;
}

static struct region part_of(const struct region *whole, uint64_t start, uint64_t end)
{
    struct region part = *whole;
    part.start = start;
    part.end = end;
    part.offset += start - whole->start;
    part.code = NULL;
    return part;
}

bool regions_add(struct regions *regions, struct region added)
{
    regions->all = regions->all ? regions->all : array_of_regions(0);
    const guint first = first_after(regions, added.start);
    guint end = first, count = 0;
    bool covers_written = false;
    for (; end < regions->all->len && region_at(regions, end)->start < added.end; end++)
        covers_written |= region_at(regions, end)->is_written;
    struct region parts[3];
    if (end > first && region_at(regions, first)->start < added.start)
        parts[count++] =
            part_of(region_at(regions, first), region_at(regions, first)->start, added.start);
    parts[count++] = added;
    if (end > first && region_at(regions, end - 1)->end > added.end)
        parts[count++] =
            part_of(region_at(regions, end - 1), added.end, region_at(regions, end - 1)->end);
    if (end > first)
        g_array_remove_range(regions->all, first, end - first);
    g_array_insert_vals(regions->all, first, parts, count);
    regions->last_found = first;
    return covers_written;
}

void regions_clear(struct regions *regions)
{
    g_clear_pointer(&regions->all, g_array_unref);
}

struct regions regions_copy(const struct regions *regions)
{
    struct regions copy = {regions->all ? array_of_regions(regions->all->len) : NULL, 0};
    for (guint i = 0; regions->all && i < regions->all->len; i++) {
        struct region region = *region_at(regions, i);
        region.is_written = false;
        region.code = NULL;
        g_array_append_val(copy.all, region);
    }
    return copy;
}

struct region *regions_search(struct regions *regions, uint64_t address)
{
    const guint index = first_after(regions, address);
    if (index == regions->all->len || region_at(regions, index)->start > address)
        return NULL;
    regions->last_found = index;
    return region_at(regions, index);
}

void region_place(struct region *region, const struct mapped_files *files, uint32_t pid)
{
    if (region->is_placed)
        return;
    region->is_placed = true;
    const struct elf_file *elf = mapped_file_elf(files, region->file, pid);
    uint64_t shift;
    if (!elf || !elf_file_code_shift(elf, region->offset, region->end - region->start, &shift))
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
}

struct region *regions_find_owner(struct regions *regions, uint64_t address,
                                  const struct mapped_files *files, uint32_t pid)
{
    if (!regions->all)
        return NULL;
    const guint near = first_after(regions, address);
    for (guint i = near - MIN(near, MOST_SEGMENTS);
         i < MIN(near + MOST_SEGMENTS, regions->all->len); i++) {
        struct region *region = region_at(regions, i);
        if (region->is_executable)
            region_place(region, files, pid);
        if (region->is_executable && address >= region->low && address < region->high)
            return region;
    }
    return NULL;
}
