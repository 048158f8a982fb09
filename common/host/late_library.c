#include "common/host/late_library.h"

#include <dlfcn.h>

void *late_library_open(const char *soname, const char *purpose, GError **error)
{
    void *library = dlopen(soname, RTLD_LAZY);
    if (!library)
        fail(error, FAILURE_INPUT, "%s needs %s, which should be installed: %s", purpose, soname,
             dlerror());
    return library;
}

void *late_symbol(void *library, const char *name)
{
    void *address = dlsym(library, name);
    if (!address)
        g_error("%s", dlerror());
    return address;
}
