/* DWARF 5's lists of address ranges. Debian's libdwarf cannot read those of a split unit. */
#pragma once

#include "common/base/bytes.h"

#include <glib.h>

/* What one unit's lists are read with. */
struct range_lists {
    struct span section;
    uint64_t table;        /* where in it the unit's table of offsets starts */
    struct span addresses; /* the unit's part of .debug_addr */
};

/* The address with that number in .debug_addr. False if there is none. */
bool range_lists_address(const struct range_lists *lists, uint64_t number, uint64_t *address);

/* The offset of the list with that number in the unit's table. */
uint64_t range_list_offset(const struct range_lists *lists, uint64_t number);

/* Adds to `ranges` those of the list, which begin relative to `base`. False if it is damaged. */
bool range_list_add(const struct range_lists *lists, uint64_t offset, uint64_t base, GArray *ranges,
                    uint64_t value);

/* Linkers leave the code that they discard at address 0 or 1. */
void ranges_add_kept(GArray *ranges, uint64_t start, uint64_t end, uint64_t value);
