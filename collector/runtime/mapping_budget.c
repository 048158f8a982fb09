#include "collector/runtime/mapping_budget.h"

#include "collector/runtime/runtime.h"

enum { SHARE_OF_LIMIT = 8 };

static _Atomic uint64_t taken;

bool mapping_budget_take(void)
{
    return ++taken <= runtime.control->most_mappings / SHARE_OF_LIMIT;
}

void mapping_budget_return(void)
{
    taken--;
}
