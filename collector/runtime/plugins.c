/* Intercepts the loader's calls. dlopen and dlsym search relative to their return address, so
 * passing them on has to be a tail call. */
#include "collector/runtime/loaded_files.h"
#include "collector/runtime/modules.h"
#include "collector/runtime/next.h"
#include "collector/runtime/objects.h"
#include "collector/runtime/runtime.h"

#include <dlfcn.h>

EXPORTED void *dlopen(const char *name, int flags)
{
    loaded_files_expect(name);
    return NEXT(dlopen) ? NEXT(dlopen)(name, flags) : NULL;
}

struct found {
    void *address;
    bool is_theirs;
};

/* Not inlined, since no tail call can follow once a variable's address has been passed on. */
static __attribute__((noinline)) struct found ask_modules(void *library, const char *name)
{
    void *address = NULL;
    FOR_MODULES_WITH(finds_symbol, module) {
        if (module->finds_symbol(library, name, &address))
            return (struct found){address, true};
    }
    return (struct found){0};
}

/* Before glibc 2.34, only we can call it in a program that lacks libdl, and so has no plugins. */
EXPORTED void *dlsym(void *restrict library, const char *restrict name)
{
    if (!NEXT(dlsym))
        return symbol_after_ours(name);
    const struct found found =
        library == RTLD_NEXT ? (struct found){0} : ask_modules(library, name);
    if (found.is_theirs)
        return found.address;
    return NEXT(dlsym)(library, name);
}

EXPORTED int dlclose(void *library)
{
    objects_begin_unload();
    const int result = NEXT(dlclose)(library);
    objects_end_unload();
    return result;
}
