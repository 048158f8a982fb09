/* One address space as perf's mapping records leave it: a later mapping replaces what it covers. */
#pragma once

#include "common/host/range_map.h"
#include "common/perf/mapped_file.h"

struct region {
    uint64_t start, end, offset, time;
    struct mapped_file *file;
    bool is_executable;
    bool is_started; /* the process may have begun in it: it is the program or its loader */
    /* The rest is worked out on first use. */
    bool is_placed, is_written;
    uint64_t bias, low, high; /* of its whole ELF file; the last two are 0 if that is not at hand */
    struct code_object *code;
};

enum { RECENT_REGIONS_KEPT = 16, REGION_SPACING_BITS = 20 };

/* Zero is an empty one. */
struct regions {
    GTree *all; /* a range map, or NULL */
    struct region *recent[RECENT_REGIONS_KEPT];
};

/* Both void all pointers to regions. The first returns whether it replaced a written one. */
bool regions_add(struct regions *regions, struct region added);
void regions_clear(struct regions *regions);

struct regions regions_copy(const struct regions *regions);

/* NULL if nothing is mapped there. */
static inline struct region *regions_find(struct regions *regions, uint64_t address)
{
    struct region **recent =
        &regions->recent[(address >> REGION_SPACING_BITS) % RECENT_REGIONS_KEPT];
    if (!*recent || address < (*recent)->start || address >= (*recent)->end)
        *recent = range_map_find(regions->all, address);
    return *recent;
}

/* Works out where the ELF file of one of the regions lies. */
void region_place(const struct regions *regions, struct region *region,
                  const struct mapped_files *files, uint32_t pid);

/* What a walk needs of an executable region that has been placed. */
const struct code_object *region_code(struct region *region);

/* The code of the ELF file whose segments, its zeroed data too, reach over `address`; or NULL. */
struct region *regions_find_owner(struct regions *regions, uint64_t address,
                                  const struct mapped_files *files, uint32_t pid);
