#include "analyzer/symbols/ranges.h"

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

void ranges_sort(GArray *ranges)
{
    g_array_sort(ranges, compare_ranges);
    uint64_t furthest = 0;
    for (guint i = 0; i < ranges->len; i++) {
        struct range *range = &g_array_index(ranges, struct range, i);
        range->furthest_end = furthest = MAX(furthest, range->end);
    }
}

guint ranges_rank(const GArray *ranges, uint64_t address)
{
    guint low = 0, high = ranges->len;
    while (low < high) {
        const guint middle = low + (high - low) / 2;
        if (range_at(ranges, middle)->start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct range *ranges_find(const GArray *ranges, uint64_t address)
{
    for (guint i = ranges_rank(ranges, address);
         i-- && range_at(ranges, i)->furthest_end > address;)
        if (range_at(ranges, i)->end > address)
            return range_at(ranges, i);
    return NULL;
}
