/* Ranges of addresses that do not overlap. A map is a GTree whose keys are structures of one size,
 * each of which starts like a struct address_range. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct address_range {
    uint64_t start, end;
};

GTree *range_map_new(GDestroyNotify free_element);

/* Puts a copy of the element where nothing is, with those bounds. Gives it, or NULL if it is empty.
 */
void *range_map_put(GTree *map, const void *element, size_t size, uint64_t start, uint64_t end);

/* The first that ends after `address`, or NULL. `map` may be NULL here. */
GTreeNode *range_map_after(GTree *map, uint64_t address);

/* The element that holds `address`, or NULL. */
void *range_map_find(GTree *map, uint64_t address);

/* Takes out the first element that has a part from `start` to `end`. The caller puts back what is
 * left of it, and frees it. NULL if there is none. */
void *range_map_take(GTree *map, uint64_t start, uint64_t end);
