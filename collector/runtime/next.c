#include "collector/runtime/next.h"

#include <dlfcn.h>

#define NEXT_NAME(name) #name,
static const char *const names[NEXT_FUNCTIONS] = {HIDDEN_FUNCTIONS(NEXT_NAME)};
static void *_Atomic addresses[NEXT_FUNCTIONS];

void *next_function(enum next_function function)
{
    if (!addresses[function])
        addresses[function] = dlsym(RTLD_NEXT, names[function]);
    return addresses[function];
}

void next_redirect(enum next_function function, void *replacement)
{
    addresses[function] = replacement;
}

void *original_function(const char *name)
{
#if defined(__x86_64__)
    return dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5");
#else
    return dlvsym(RTLD_NEXT, name, "GLIBC_2.17");
#endif
}

void next_resolve_all(void)
{
    for (enum next_function function = 0; function < NEXT_FUNCTIONS; function++)
        if (!next_function(function))
            dlerror(); /* or the program would find our error there */
}
