/* Holds optional work, over all threads, to a share of the elapsed time. */
#pragma once

#include "collector/runtime/runtime.h"

struct budget {
    uint64_t time_per_time_spent;
    uint64_t credit;              /* nanoseconds that may be spent at once */
    _Atomic uint64_t paid_off_at; /* each piece of work pushes this moment on */
};

static inline bool budget_allows(const struct budget *budget, uint64_t now)
{
    return budget->paid_off_at < now + budget->credit * budget->time_per_time_spent;
}

/* Charges the time since `began`. */
static inline void budget_charge(struct budget *budget, uint64_t began)
{
    const uint64_t last = budget->paid_off_at;
    budget->paid_off_at =
        (last > began ? last : began) + (runtime_now() - began) * budget->time_per_time_spent;
}
