#include "analyzer/features/heap/extents.h"

void extents_remove(GTree *extents, uint64_t start, uint64_t end, extent_observer *observe,
                    void *context)
{
    for (struct extent *whole; (whole = range_map_take(extents, start, end)); g_free(whole)) {
        range_map_put(extents, whole, sizeof *whole, whole->start, start);
        range_map_put(extents, whole, sizeof *whole, end, whole->end);
        if (observe)
            observe(&whole->origin, MIN(end, whole->end) - MAX(start, whole->start), context);
    }
}

void extents_add(GTree *extents, const struct heap_event *origin)
{
    range_map_put(extents, &(struct extent){.origin = *origin}, sizeof(struct extent),
                  origin->address, heap_event_end(origin));
}
