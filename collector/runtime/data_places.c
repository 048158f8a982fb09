#include "collector/runtime/data_places.h"

#include "collector/runtime/budget.h"
#include "collector/runtime/maps.h"
#include "collector/runtime/modules.h"
#include "collector/runtime/next.h"
#include "collector/runtime/objects.h"
#include "collector/runtime/runtime.h"
#include "collector/runtime/thread.h"
#include "common/base/chars.h"

/* The loader and malloc map memory without passing through our interposers. */
enum { REGION_LIFETIME = 10 * NS_PER_MS };

static _Atomic uint64_t changes;
static struct budget look_ups = {.time_per_time_spent = 10, .credit = 20 * NS_PER_MS};

struct query {
    uint64_t address;
    struct region found;
    struct shared_memory shared;
    char path[PATH_MAX];
};

static bool match_line(const struct maps_line *line, void *context)
{
    struct query *query = context;
    if (query->address < line->start || query->address >= line->end)
        return query->address >= line->end;
    const bool is_anonymous = !*line->path || chars_equal(line->path, "[heap]") ||
                              chars_after(line->path, "[anon") ||
                              chars_equal(line->path, "/dev/zero");
    query->found.start = line->start;
    query->found.end = line->end;
    query->found.inode = line->inode;
    query->found.is_shared = !line->is_private;
    if (!line->is_private)
        query->shared = (struct shared_memory){line->device, line->inode, line->offset};
    query->found.place = is_anonymous                         ? PLACE_HEAP
                         : chars_equal(line->path, "[stack]") ? PLACE_STACK
                                                              : PLACE_MAPPING;
    struct chars path = chars_in(query->path, sizeof query->path);
    chars_add(&path, line->path);
    return false;
}

static enum data_place look_up(struct region *region, uint64_t address, uint64_t now)
{
    struct query query;
    query.address = address;
    query.found = (struct region){.changes = changes, .read_at = now};
    query.shared = (struct shared_memory){0};
    maps_visit(match_line, &query);
    const struct region found = query.found;
    const bool is_new =
        found.start != region->start || found.end != region->end || found.inode != region->inode;
    /* What follows a library's file in memory, its zeroed data, is anonymous. */
    if ((is_new || found.place == PLACE_MAPPING) && objects_hold_data(address, now, is_new))
        return PLACE_MAPPING;
    if (is_new && (found.place == PLACE_MAPPING || found.is_shared))
        write_mapping(&runtime.writer, &(struct mapping_facts){.time = runtime_now(),
                                                               .id = objects_new_id(),
                                                               .kind = MAPPING_FILE,
                                                               .start = found.start,
                                                               .end = found.end,
                                                               .path = query.path,
                                                               .shared = query.shared});
    *region = found;
    return found.place;
}

enum data_place data_place_of(struct recent_regions *recent, uint64_t address, uint64_t now)
{
    if (threads_hold_in_stack(address))
        return PLACE_STACK;
    if (objects_hold_data(address, now, false))
        return PLACE_MAPPING;
    struct region *region = NULL;
    for (uint32_t i = 0; i < RECENT_REGIONS && !region; i++)
        if (address >= recent->entry[i].start && address < recent->entry[i].end)
            region = &recent->entry[i];
    const bool is_unchanged = region && region->changes == changes;
    if (is_unchanged && now < region->read_at + REGION_LIFETIME)
        return region->place;
    if (!budget_allows(&look_ups, now))
        return is_unchanged ? region->place : PLACE_UNKNOWN;
    const uint64_t began = runtime_now();
    const enum data_place place =
        look_up(region ? region : &recent->entry[recent->next++ % RECENT_REGIONS], address, now);
    budget_charge(&look_ups, began);
    return place;
}

bool data_is_shared(const struct recent_regions *recent, uint64_t address)
{
    for (uint32_t i = 0; i < RECENT_REGIONS; i++)
        if (address >= recent->entry[i].start && address < recent->entry[i].end)
            return recent->entry[i].is_shared;
    return false;
}

static void note_change(void)
{
    if (runtime.control && runtime.control->has_data_addresses)
        changes++;
}

static void *mapped(const void *caller, void *result, size_t size, int protection, int flags)
{
    if (!(flags & MAP_ANONYMOUS) || flags & MAP_FIXED)
        note_change();
    MODULES_CALL(after_mmap, caller, result, size, protection, flags);
    return result;
}

EXPORTED void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    return mapped(__builtin_return_address(0),
                  NEXT(mmap)(address, size, protection, flags, fd, offset), size, protection,
                  flags);
}

EXPORTED void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
    return mapped(__builtin_return_address(0),
                  NEXT(mmap64)(address, size, protection, flags, fd, offset), size, protection,
                  flags);
}

EXPORTED int munmap(void *address, size_t size)
{
    MODULES_CALL(before_munmap, address, size);
    const int result = NEXT(munmap)(address, size);
    note_change();
    return result;
}
