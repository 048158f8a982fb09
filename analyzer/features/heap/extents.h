/* Ranges of addresses that do not overlap, each of which is what is left of one allocation. */
#pragma once

#include "analyzer/features/heap/replay.h"

struct extent {
    uint64_t start, end;
    struct heap_event origin;
};

/* Told of each part of an extent that is taken away. */
typedef void extent_observer(const struct heap_event *origin, uint64_t size, void *context);

/* A tree whose keys are struct extent. */
GTree *extents_new(void);

/* `observe` may be NULL. */
void extents_remove(GTree *extents, uint64_t start, uint64_t end, extent_observer *observe,
                    void *context);

/* Nothing may be in its place. */
void extents_add(GTree *extents, const struct heap_event *origin);

const struct extent *extents_find(GTree *extents, uint64_t address);
