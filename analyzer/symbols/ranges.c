#include "analyzer/symbols/ranges.h"

#include "common/base/bisect.h"

#include <stdlib.h>

GArray *ranges_new(void)
{
    return g_array_new(false, false, sizeof(struct range));
}

void ranges_add(GArray *ranges, uint64_t start, uint64_t end, uint64_t value)
{
    if (start < end)
        g_array_append_val(ranges, ((struct range){start, end, value, 0}));
}

static int compare_ranges(const void *a, const void *b)
{
    const struct range *x = a, *y = b;
    if (x->start != y->start)
        return x->start < y->start ? -1 : 1;
    return (x->value < y->value) - (x->value > y->value);
}

/* A library has tens of thousands of symbols, and every report waits for their order. So ranges
 * are dealt into buckets by address, and only the few in each bucket are compared. */
static void sort_by_buckets(GArray *ranges)
{
    struct range *all = (struct range *)ranges->data;
    const guint count = ranges->len;
    uint64_t lowest = UINT64_MAX, highest = 0;
    for (guint i = 0; i < count; i++) {
        lowest = MIN(lowest, all[i].start);
        highest = MAX(highest, all[i].start);
    }
    const unsigned shift = MIN(g_bit_storage((highest - lowest) / count), 63);
    g_autofree guint *ends = g_new0(guint, (size_t)count + 2);
    g_autofree const struct range *unsorted = g_memdup2(all, count * sizeof *all);
    for (guint i = 0; i < count; i++)
        ends[((all[i].start - lowest) >> shift) + 1]++;
    for (guint i = 0; i < count; i++)
        ends[i + 1] += ends[i];
    for (guint i = 0; i < count; i++)
        all[ends[(unsorted[i].start - lowest) >> shift]++] = unsorted[i];
    for (guint bucket = 0, first = 0; first < count; first = ends[bucket++])
        if (ends[bucket] - first > 1)
            qsort(all + first, ends[bucket] - first, sizeof *all, compare_ranges);
}

void ranges_sort(GArray *ranges)
{
    guint ordered = 1;
    while (ordered < ranges->len &&
           compare_ranges(range_at(ranges, ordered - 1), range_at(ranges, ordered)) <= 0)
        ordered++;
    if (ordered < ranges->len)
        sort_by_buckets(ranges);
    uint64_t furthest = 0;
    for (guint i = 0; i < ranges->len; i++) {
        struct range *range = &g_array_index(ranges, struct range, i);
        range->furthest_end = furthest = MAX(furthest, range->end);
    }
}

guint ranges_rank(const GArray *ranges, uint64_t address)
{
    return COUNT_LEADING(ranges->len, i, range_at(ranges, i)->start <= address);
}

static const struct range *find_among_first(const GArray *ranges, guint count, uint64_t address)
{
    for (guint i = count; i-- && range_at(ranges, i)->furthest_end > address;)
        if (range_at(ranges, i)->end > address)
            return range_at(ranges, i);
    return NULL;
}

const struct range *ranges_find(const GArray *ranges, uint64_t address)
{
    return find_among_first(ranges, ranges_rank(ranges, address), address);
}

const struct range *ranges_find_another(const GArray *ranges, uint64_t address,
                                        const struct range *last)
{
    return find_among_first(ranges, (guint)(last - range_at(ranges, 0)), address);
}
