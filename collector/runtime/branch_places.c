#include "collector/runtime/branch_places.h"

struct search {
    struct recent_objects *recent;
    uint64_t now;
    const struct code_object *last; /* most branches stay in one object */
};

static bool is_ours(struct search *search, uint64_t address)
{
    if ((int64_t)address <= 0) /* withheld, or the kernel's */
        return false;
    if (!search->last || address < search->last->start || address >= search->last->end)
        search->last = objects_find_code(search->recent, address, search->now, CODE_LIKELY);
    return search->last && search->last->is_hidden;
}

uint32_t branches_place(struct recent_objects *recent, struct branch *branches, uint32_t count,
                        uint64_t now)
{
    struct search search = {recent, now, NULL};
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++)
        if (!is_ours(&search, branches[i].from) && !is_ours(&search, branches[i].to))
            branches[kept++] = branches[i];
    return kept;
}
