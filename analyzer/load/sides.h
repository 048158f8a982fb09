/* How compared experiments are kept apart. Each has a side: its own copy of all the columns, after
 * those of the side before. Experiments that are summed share one side. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct sides {
    uint32_t count;
    uint32_t width; /* the columns of one */
    /* Unless 0, there are two groups of so many repeated runs. Each group is one side, whose
     * columns hold the sum of its runs. */
    uint32_t runs[2];
};

static inline bool sides_have_repeats(const struct sides *sides)
{
    return sides->runs[0] && sides->count > 1;
}

/* The side of the experiment with that index. */
static inline uint32_t side_of(const struct sides *sides, uint32_t experiment)
{
    return sides->count == 1 ? 0 : sides->runs[0] ? experiment >= sides->runs[0] : experiment;
}

/* What to divide a side's columns by for their mean. */
static inline uint32_t side_runs(const struct sides *sides, size_t side)
{
    return sides_have_repeats(sides) ? sides->runs[side] : 1;
}

/* That side's part of a row of all the columns. */
static inline const uint64_t *side_values(const struct sides *sides, const uint64_t *values,
                                          size_t side)
{
    return values + side * sides->width;
}

/* Of one side's column, over all of them. */
static inline uint64_t sides_sum(const struct sides *sides, const uint64_t *values, uint32_t column)
{
    uint64_t sum = 0;
    for (size_t side = 0; side < sides->count; side++)
        sum += side_values(sides, values, side)[column];
    return sum;
}

/* Turns each side's sums into means, to the nearest whole number. */
static inline void sides_take_means(const struct sides *sides, uint64_t *values)
{
    for (uint32_t i = 0; i < sides->count * sides->width; i++) {
        const uint32_t runs = side_runs(sides, i / sides->width);
        values[i] = (values[i] + runs / 2) / runs;
    }
}
