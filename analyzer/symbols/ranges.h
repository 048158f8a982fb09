/* Address ranges, each with a number, searchable once sorted. They may overlap. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct range {
    uint64_t start, end;
    uint64_t value;
    uint64_t furthest_end; /* of this range and all before it */
};

GArray *ranges_new(void);

/* Empty ranges are left out. */
void ranges_add(GArray *ranges, uint64_t start, uint64_t end, uint64_t value);
void ranges_sort(GArray *ranges);

/* How many ranges start at or before `address`. */
guint ranges_rank(const GArray *ranges, uint64_t address);

/* Of those that hold `address`, the last to start; of those, the lowest value. Or NULL. */
const struct range *ranges_find(const GArray *ranges, uint64_t address);

/* The next that holds `address`, after the `last` that was found; or NULL. */
const struct range *ranges_find_another(const GArray *ranges, uint64_t address,
                                        const struct range *last);

static inline const struct range *range_at(const GArray *ranges, guint index)
{
    return &g_array_index(ranges, struct range, index);
}
