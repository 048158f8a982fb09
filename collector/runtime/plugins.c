/* Intercepts the loader's calls. dlopen and dlsym search relative to their return address, so
 * passing them on has to be a tail call. */
#include "collector/launch/chars.h"
#include "collector/runtime/loaded_files.h"
#include "collector/runtime/next.h"
#include "collector/runtime/objects.h"
#include "collector/runtime/runtime.h"

#if __has_include(<jvmti.h>)
#include "collector/java/creation.h"
#endif

#include <dlfcn.h>

EXPORTED void *dlopen(const char *name, int flags)
{
    loaded_files_expect(name);
    return NEXT(dlopen) ? NEXT(dlopen)(name, flags) : NULL;
}

/* Before glibc 2.34, only we can call it in a program that lacks libdl, and so has no plugins. */
EXPORTED void *dlsym(void *restrict library, const char *restrict name)
{
    if (!NEXT(dlsym))
        return symbol_after_ours(name);
#ifdef JVM_CREATOR
    if (library != RTLD_NEXT && chars_equal(name, JVM_CREATOR))
        return creation_find(library);
#endif
    return NEXT(dlsym)(library, name);
}

EXPORTED int dlclose(void *library)
{
    objects_begin_unload();
    const int result = NEXT(dlclose)(library);
    objects_end_unload();
    return result;
}
