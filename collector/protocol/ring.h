/* Reads the records of one perf event's ring buffer, as perf_event_open(2) lays them out. It makes
 * no system call, so tests can feed it recordings. */
#pragma once

#include "common/format/sample.h"

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

/* An event that asks for PERF_SAMPLE_READ must use this format. */
#define RING_READ_FORMAT (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

enum { RING_MOST_BRANCHES = 128 }; /* twice the deepest stack of any CPU so far */

struct ring {
    struct perf_event_mmap_page *header;
    const uint8_t *data;
    uint64_t size; /* a power of two */
    uint64_t sample_type;
};

struct counter_reading {
    uint64_t count, time_enabled, time_running;
};

/* The two times are not read at quite the same moment, but a turn on the counters lasts a
 * millisecond or more. */
static inline bool is_multiplexed(uint64_t enabled, uint64_t running)
{
    enum { TOLERANCE = 100000, TOLERATED_PART = 128 };
    return enabled > running + TOLERANCE + running / TOLERATED_PART;
}

struct ring_record {
    enum { RING_SAMPLE, RING_LOST, RING_THROTTLE } kind;
    uint64_t lost;
    /* Fields that the sample type lacks are zero. */
    uint64_t pc;
    bool is_exact, is_in_kernel;
    uint64_t data_address, data_source, latency;
    uint64_t branch_from, branch_to; /* the newest branch */
    uint32_t branch_count;           /* of those that were copied */
    struct counter_reading reading;
};

/* Consumes records up to and including the next of interest. False if there is none. Unless
 * `branches` is NULL, it takes a sample's branches, the newest first, and has room for
 * RING_MOST_BRANCHES. */
bool ring_next(struct ring *ring, struct ring_record *record, struct branch *branches);

/* How far the kernel has written; 0 for a ring that is not mapped. */
static inline uint64_t ring_head(const struct ring *ring)
{
    return ring->header ? __atomic_load_n(&ring->header->data_head, __ATOMIC_ACQUIRE) : 0;
}
