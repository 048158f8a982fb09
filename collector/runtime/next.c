#include "collector/runtime/next.h"

#define NEXT_NAME(name) #name,
static const char *const names[NEXT_FUNCTIONS] = {HIDDEN_FUNCTIONS(NEXT_NAME)};
static void *_Atomic addresses[NEXT_FUNCTIONS], *_Atomic first_versions[NEXT_FUNCTIONS];

void *next_function(enum next_function function)
{
    if (!addresses[function])
        addresses[function] = symbol_after_ours(names[function]);
    return addresses[function];
}

void *next_first_version(enum next_function function)
{
    if (!first_versions[function])
        first_versions[function] =
            loaded_symbol(SCOPE_AFTER_OURS, names[function], FIRST_GLIBC).address;
    return first_versions[function];
}

void next_redirect(enum next_function function, void *replacement)
{
    addresses[function] = replacement;
}

void *original_function(const char *name)
{
    return loaded_symbol(SCOPE_VERSIONED, name, FIRST_GLIBC).address;
}

void next_resolve_all(void)
{
    for (enum next_function function = 0; function < NEXT_FUNCTIONS; function++)
        next_function(function);
    next_first_version(NEXT_pthread_kill);
}
