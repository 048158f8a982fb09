/* What is left of each allocation, as the elements of a range map. */
#pragma once

#include "analyzer/features/heap/replay.h"
#include "common/host/range_map.h"

struct extent {
    uint64_t start, end;
    struct heap_event origin;
};

/* Told of each part of an extent that is taken away. */
typedef void extent_observer(const struct heap_event *origin, uint64_t size, void *context);

/* `observe` may be NULL. */
void extents_remove(GTree *extents, uint64_t start, uint64_t end, extent_observer *observe,
                    void *context);

/* Nothing may be in its place. */
void extents_add(GTree *extents, const struct heap_event *origin);
