/* What happened to one image's heap, in order of time over all its threads.
 *
 * Each thread's blocks are in order already, so this merges them, and holds only those that are
 * being read. A merged experiment has no events. */
#pragma once

#include "analyzer/load/catalog.h"
#include "common/format/heap_format.h"
#include "common/format/sample.h"

extern const struct feature heap_feature;

/* Events of one instant come in this order. */
enum heap_event_kind { EVENT_FREED, EVENT_UNMAPPED, EVENT_ALLOCATED, EVENT_MAPPED, EVENT_ACCESSED };

struct heap_event {
    uint64_t time, address, size;
    uint64_t weight; /* the bytes that an allocation stands for */
    enum heap_event_kind kind;
};

/* Tells one allocation or access from all others. It has no padding. */
struct heap_key {
    uint64_t image, time, address;
};

/* A table that owns its keys, which are structures that start with a struct heap_key. */
GHashTable *heap_table_new(void);

typedef void heap_visitor(const struct heap_event *event, void *context);

/* The index of that metric in the image's manifest, or MAX_METRICS. */
uint32_t image_metric(const struct image *image, const char *name);

/* Whether it has allocations of its own, rather than sums of them. */
bool image_has_heap(const struct image *image);

/* The event of a sample of alloc-bytes. */
struct heap_event heap_allocation_of(const struct sample *sample);

/* Accesses are the samples whose data address is in the heap. Returns the number of heap blocks
 * that are damaged. */
uint32_t heap_replay(const struct image *image, bool wants_accesses, heap_visitor *visit,
                     void *context);

static inline uint64_t heap_event_end(const struct heap_event *event)
{
    return event->address + MIN(event->size, UINT64_MAX - event->address);
}
