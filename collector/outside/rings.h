/* A ring buffer for each processor, into which all the events of a recording write. */
#pragma once

#include "common/format/perf_record.h"
#include "common/host/error.h"
#include "common/perf/ordering.h"

struct cpu_ring {
    int cpu;
    int fd; /* of an idle event of our own, so that the ring outlives any thread of the program */
    struct perf_event_mmap_page *header;
    uint8_t *wrapped; /* room for the record that goes round the end */
    uint64_t read_up_to;
};

/* Zero is an empty one. */
struct rings {
    struct cpu_ring *all;
    uint32_t count;
    uint64_t size; /* of each one's data */
    struct ordering ordering;
};

/* An event that counts nothing, and has the clock and the trailing fields that all must share. */
struct perf_event_attr rings_idle_event(void);

/* Who was running when such an event wrote the record. */
struct record_task {
    uint32_t pid, tid;
};
struct record_task rings_task_of(struct perf_record record);

/* As large as may be locked, up to `wanted_size`. Call rings_close whatever the result. */
bool rings_open(struct rings *rings, uint64_t wanted_size, GError **error);
void rings_close(struct rings *rings);

/* Until one is filling up, `other_fd` is readable or the time has passed. */
void rings_wait(const struct rings *rings, int other_fd, uint64_t nanoseconds);

/* Hands over all that was written before the call, in order of time. */
void rings_drain(struct rings *rings, record_taker *take, void *context);
