#include "analyzer/input/address_space.h"

#include "common/base/bisect.h"

struct group {
    uint64_t start, end;
    guint first, count; /* in `mappings`, by time */
};

static int by_start(const void *a, const void *b)
{
    const struct mapping *x = *(const struct mapping *const *)a,
                         *y = *(const struct mapping *const *)b;
    return (x->start > y->start) - (x->start < y->start);
}

static int by_time(const void *a, const void *b)
{
    const struct mapping *x = *(const struct mapping *const *)a,
                         *y = *(const struct mapping *const *)b;
    return x->time != y->time ? (x->time > y->time) - (x->time < y->time) : (x > y) - (x < y);
}

void address_space_init(struct address_space *space, const GArray *mappings)
{
    space->groups = g_array_new(false, false, sizeof(struct group));
    space->mappings = g_ptr_array_sized_new(mappings->len);
    for (guint i = 0; i < mappings->len; i++)
        g_ptr_array_add(space->mappings, &g_array_index(mappings, struct mapping, i));
    g_ptr_array_sort(space->mappings, by_start);

    struct mapping **sorted = (struct mapping **)space->mappings->pdata;
    for (guint first = 0, next; first < mappings->len; first = next) {
        struct group group = {sorted[first]->start, sorted[first]->end, first, 0};
        for (next = first; next < mappings->len && sorted[next]->start < group.end; next++)
            group.end = MAX(group.end, sorted[next]->end);
        group.count = next - first;
        qsort(sorted + first, group.count, sizeof(struct mapping *), by_time);
        g_array_append_val(space->groups, group);
    }
}

void address_space_clear(struct address_space *space)
{
    g_array_unref(space->groups);
    g_ptr_array_unref(space->mappings);
}

static int compare_with_group(const void *key, const void *element)
{
    const uint64_t address = *(const uint64_t *)key;
    const struct group *group = element;
    return address < group->start ? -1 : address >= group->end;
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address,
                                         uint64_t time, bool *is_lasting)
{
    const struct group *group = space->groups->len
                                    ? bsearch(&address, space->groups->data, space->groups->len,
                                              sizeof *group, compare_with_group)
                                    : NULL;
    if (is_lasting)
        *is_lasting = !group || group->count == 1;
    if (!group)
        return NULL;
    struct mapping *const *mappings = (struct mapping **)space->mappings->pdata + group->first;
    guint made = COUNT_LEADING(group->count, i, mappings[i]->time <= time || group->count == 1);
    while (made--)
        if (address >= mappings[made]->start && address < mappings[made]->end)
            return mappings[made];
    return NULL;
}
