#include "collector/modules/waits/originals.h"

#include "collector/restarts/calls.h"

#define REAL_NAME(name) #name,
static const char *const names[WAITING_FUNCTION_COUNT] = {WAITING_FUNCTIONS(REAL_NAME)};
void *_Atomic real_functions[WAITING_FUNCTION_COUNT];

void *real_resolve(enum waiting_function function)
{
    void *const restarting = restarts_wrapper_of(names[function]);
    void *const found = restarting ? restarting : symbol_after_ours(names[function]);
    real_functions[function] = found;
    return found;
}

void real_resolve_all(void)
{
    for (enum waiting_function function = 0; function < WAITING_FUNCTION_COUNT; function++)
        real_function(function);
}

bool real_is_libc(enum waiting_function function)
{
    return real_function(function) == original_function(names[function]);
}
