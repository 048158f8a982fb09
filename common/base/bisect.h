/* Binary search in anything that is sorted. */
#pragma once

/* How many of `count` items pass a test that holds for the first ones and for none after them.
 * `passes` is an expression, in which `index` names the item's position. */
#define COUNT_LEADING(count, index, passes)                                 \
    ({                                                                      \
        __typeof__((count) + 0) passed_ = 0, end_ = (count);                \
        while (passed_ < end_) {                                            \
            const __typeof__(end_)(index) = passed_ + (end_ - passed_) / 2; \
            if (passes)                                                     \
                passed_ = (index) + 1;                                      \
            else                                                            \
                end_ = (index);                                             \
        }                                                                   \
        passed_;                                                            \
    })
