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
        bool is_shared;
    } entry[RECENT_REGIONS];
    uint32_t next;
};

/* Records the mapping too, for a file or shared memory. Needs all signals blocked. */
enum data_place data_place_of(struct recent_regions *recent, uint64_t address, uint64_t now);

/* Whether the address, which data_place_of has just placed, is in shared memory. */
bool data_is_shared(const struct recent_regions *recent, uint64_t address);
