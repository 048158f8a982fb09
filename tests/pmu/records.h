/* Lays out samples as the kernel does, in a perf.data file or in a ring that a memfd holds. */
#pragma once

#include "tests/pmu/moments.h"

#include <glib.h>
#include <linux/perf_event.h>
#include <stdio.h>

struct record {
    uint16_t misc;
    pid_t tid;
    uint64_t id, pc, time, period, count, data_address, data_source, latency;
    const uint64_t *chain; /* of user mode */
    uint32_t chain_length;
    /* The stack is copied from their stack pointer up, as it is now. */
    struct user_regs_struct registers;
};

/* A file in the form that perf gives a pipe, with that one event and the mappings of `pid`. */
FILE *perf_data_create(const char *path, const struct perf_event_attr *attr, pid_t pid);
void perf_data_add(FILE *file, const struct perf_event_attr *attr, const struct record *record);

/* `fd` is a memfd with a page for the header, and then `size` bytes. Waits for room. */
void ring_add(int fd, size_t size, const struct perf_event_attr *attr, const struct record *record);
