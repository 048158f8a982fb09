#include "collector/modules/java/hotspot.h"

#include "collector/modules/java/code_cache.h"

#include <dlfcn.h>

struct hotspot hotspot;

static uint64_t find_export(void *library, const char *name)
{
    return (uintptr_t)dlsym(library, name);
}

bool hotspot_prepare(void *library)
{
    static bool is_read; /* and perhaps in use by a handler */
    hotspot.find_blob = code_cache_find;
    is_read = is_read || hotspot_read_layout(&hotspot, find_export, library);
    return is_read;
}

bool hotspot_is_in_pause(void)
{
    if (hotspot.heap == HOTSPOT_LACKS || hotspot.heap_is_collecting == HOTSPOT_LACKS)
        return false;
    const uint64_t heap = FIELD(uint64_t, hotspot.heap);
    return heap && FIELD(uint8_t, heap + hotspot.heap_is_collecting);
}
