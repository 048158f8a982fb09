#include "analyzer/symbols/tenancies.h"

#include "common/base/bisect.h"

#include <stdlib.h>

struct tenancies {
    const struct tenancy *all;
    uint64_t *bounds; /* each start and end once, in order; leaf i is from the i-th to the next */
    size_t leaves;
    size_t *firsts;    /* for each node and one more, where its part of `members` starts */
    uint32_t *members; /* indices in `all` */
};

static int by_time(const void *a, const void *b)
{
    const struct tenancy *x = a, *y = b;
    return (x->time > y->time) - (x->time < y->time);
}

static int by_value(const void *a, const void *b)
{
    const uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

static size_t bounds_up_to(const struct tenancies *index, uint64_t address)
{
    return COUNT_LEADING(index->leaves, i, index->bounds[i] <= address);
}

static void find_bounds(struct tenancies *index, size_t count)
{
    uint64_t *bounds = index->bounds = g_new(uint64_t, 2 * count + 1);
    for (size_t i = 0; i < count; i++) {
        bounds[2 * i] = index->all[i].start;
        bounds[2 * i + 1] = index->all[i].end;
    }
    qsort(bounds, 2 * count, sizeof *bounds, by_value);
    for (size_t i = 0; i < 2 * count; i++)
        if (!i || bounds[i] != bounds[index->leaves - 1])
            bounds[index->leaves++] = bounds[i];
}

struct leaf_range {
    size_t low, high;
};

/* Until there is room for the members, it only counts them. */
static void enter_node(struct tenancies *index, size_t node, uint32_t member)
{
    if (index->members)
        index->members[--index->firsts[node]] = member;
    else
        index->firsts[node]++;
}

static void enter_all(struct tenancies *index, const struct leaf_range *ranges, uint32_t count)
{
    while (count--) {
        for (size_t low = index->leaves + ranges[count].low,
                    high = index->leaves + ranges[count].high;
             low < high; low /= 2, high /= 2) {
            if (low % 2)
                enter_node(index, low++, count);
            if (high % 2)
                enter_node(index, --high, count);
        }
    }
}

static void mark_shared(GArray *all, const struct leaf_range *ranges, size_t leaves)
{
    g_autofree int64_t *counts = g_new0(int64_t, leaves + 1);
    for (guint i = 0; i < all->len; i++) {
        counts[ranges[i].low]++;
        counts[ranges[i].high]--;
    }
    /* From the change in the number of tenancies at each leaf, to the shared leaves before it. */
    int64_t holders = 0, shared = 0;
    for (size_t i = 0; i <= leaves; i++) {
        holders += counts[i];
        counts[i] = shared;
        shared += holders > 1;
    }
    for (guint i = 0; i < all->len; i++)
        g_array_index(all, struct tenancy, i).is_shared =
            counts[ranges[i].high] > counts[ranges[i].low];
}

struct tenancies *tenancies_new(GArray *all)
{
    g_array_sort(all, by_time); /* which is stable */
    struct tenancies *index = g_new0(struct tenancies, 1);
    index->all = (const struct tenancy *)all->data;
    find_bounds(index, all->len);
    g_autofree struct leaf_range *ranges = g_new0(struct leaf_range, all->len);
    for (guint i = 0; i < all->len; i++)
        ranges[i] = (struct leaf_range){bounds_up_to(index, index->all[i].start) - 1,
                                        bounds_up_to(index, index->all[i].end) - 1};
    mark_shared(all, ranges, index->leaves);
    const size_t nodes = 2 * index->leaves;
    index->firsts = g_new0(size_t, nodes + 1);
    enter_all(index, ranges, all->len);
    for (size_t node = 1; node <= nodes; node++)
        index->firsts[node] += index->firsts[node - 1];
    index->members = g_new(uint32_t, index->firsts[nodes] + 1);
    enter_all(index, ranges, all->len);
    return index;
}

void tenancies_free(struct tenancies *index)
{
    if (!index)
        return;
    g_free(index->bounds);
    g_free(index->firsts);
    g_free(index->members);
    g_free(index);
}

const struct tenancy *tenancies_find(const struct tenancies *index, uint64_t address, uint64_t time,
                                     bool *is_lasting)
{
    const size_t rank = bounds_up_to(index, address);
    const struct tenancy *latest = NULL, *any = NULL;
    size_t holders = 0;
    for (size_t node = rank ? index->leaves + rank - 1 : 0; node; node /= 2) {
        const uint32_t *members = index->members + index->firsts[node];
        const size_t count = index->firsts[node + 1] - index->firsts[node];
        const size_t begun = COUNT_LEADING(count, i, index->all[members[i]].time <= time);
        holders += count;
        any = count ? &index->all[*members] : any;
        if (begun && (!latest || &index->all[members[begun - 1]] > latest))
            latest = &index->all[members[begun - 1]];
    }
    *is_lasting = holders <= 1;
    return holders == 1 ? any : latest;
}
