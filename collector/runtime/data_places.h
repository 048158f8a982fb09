/* Tells what kind of memory a sample's data address points into, while that is still known. */
#pragma once

#include "common/format/format.h"

enum { RECENT_REGIONS = 8 };

/* One thread's memory of the maps. Zero is empty. */
struct recent_regions {
    struct region {
        uint64_t start, end, inode;
        uint64_t changes, read_at;
        enum data_place place;
    } entry[RECENT_REGIONS];
    uint32_t next;
};

/* Records the mapping too, for a file. Needs all signals blocked. */
enum data_place data_place_of(struct recent_regions *recent, uint64_t address, uint64_t now);
