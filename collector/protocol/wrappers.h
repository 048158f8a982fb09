/* What collect tells the runtime about -s, -i and -H. It is part of the control page. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum wrapper_metric {
    WRAPPED_SYNC_WAIT,
    WRAPPED_SYNC_COUNT,
    WRAPPED_SYNC_BLAME,
    WRAPPED_IO_WAIT,
    WRAPPED_IO_READ,
    WRAPPED_IO_WRITTEN,
    WRAPPED_ALLOC_BYTES,
    WRAPPED_ALLOC_COUNT,
    WRAPPED_LEAK_BYTES,
    WRAPPED_PEAK_BYTES,
    WRAPPED_JAVA_BYTES,
    WRAPPED_JAVA_COUNT,
    WRAPPED_METRICS
};

struct wrapper_settings {
    bool has_lock_waits, has_io_waits;
    uint64_t lock_threshold, io_threshold; /* nanoseconds */
    /* Bytes between heap samples, at first and after much has been allocated; 0 without -H. */
    uint64_t heap_interval, longest_heap_interval;
    bool heap_begins_exact;
    bool has_java_heap;               /* with -H, if the run has room for its metrics */
    uint32_t metric[WRAPPED_METRICS]; /* the manifest's index of each whose option is on */
};
