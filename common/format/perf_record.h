/* Takes apart the records that the kernel writes for perf events, as perf_event_open(2) lays them
 * out. They are untrusted, and need not be aligned. Results point into them. Safe in a signal
 * handler. */
#pragma once

#include "common/base/bytes.h"
#include "common/format/sample.h"

#include <linux/perf_event.h>

/* Values that older kernels' headers lack. */
enum {
    PERF_NEWER_RECORD_KSYMBOL = 17,
    PERF_NEWER_MISC_MMAP_BUILD_ID = 1 << 14,
    PERF_NEWER_SAMPLE_WEIGHT_STRUCT = 1 << 24,
    PERF_NEWER_FORMAT_LOST = 1 << 4,
    PERF_NEWER_BRANCH_HW_INDEX = 1 << 17,
    PERF_NEWER_BRANCH_COUNTERS = 1 << 19,
};

struct perf_record {
    uint32_t type;
    uint16_t misc;
    struct cursor body;
};

/* The fields of PERF_SAMPLE_REGS_USER and PERF_SAMPLE_STACK_USER. Nothing need be aligned. */
struct stack_copy {
    uint64_t register_mask;  /* the event's sample_regs_user */
    struct cursor registers; /* a word for each bit of the mask */
    struct cursor bytes;     /* from the stack pointer up */
    /* Optional, for a stack that goes on past its copy, and for generated code. */
    struct cursor chain; /* the words of PERF_SAMPLE_CALLCHAIN after their number */
    struct later_memory *later;
};

/* Fields that the event does not record are zero or empty. */
struct perf_sample {
    uint64_t ip, time, address;
    uint64_t period; /* or else the event's fixed one */
    uint64_t stream; /* names the event's very copy, of those that threads inherit */
    uint32_t pid, tid;
    struct cursor counters;  /* for perf_next_counter */
    struct cursor callchain; /* words */
    struct cursor branches;  /* for perf_next_branch */
    uint64_t register_abi;
    struct stack_copy copy;
    uint64_t latency, data_source;
};

/* `start` holds a header, and as many bytes as that says. */
static inline struct perf_record perf_record_at(const void *start)
{
    struct perf_event_header header;
    __builtin_memcpy(&header, start, sizeof header);
    return (struct perf_record){
        header.type, header.misc,
        cursor_over((const uint8_t *)start + sizeof header, header.size - sizeof header)};
}

/* Which event wrote it, or 0 if it does not say. All the events of a recording keep this in the
 * same place, so any one's `attr` serves. */
uint64_t perf_record_id(const struct perf_event_attr *attr, struct perf_record record);

/* 0 if it has none, as with records that a tool made up for what existed before it started. */
uint64_t perf_trailing_time(const struct perf_event_attr *attr, struct cursor body);
static inline uint64_t perf_record_time(const struct perf_event_attr *attr,
                                        struct perf_record record)
{
    if (record.type != PERF_RECORD_SAMPLE)
        return perf_trailing_time(attr, record.body);
    const uint64_t type = attr->sample_type;
    cursor_take(&record.body,
                sizeof type * (size_t)(!!(type & PERF_SAMPLE_IDENTIFIER) +
                                       !!(type & PERF_SAMPLE_IP) + !!(type & PERF_SAMPLE_TID)));
    return type & PERF_SAMPLE_TIME ? cursor_fixed(&record.body, sizeof type) : 0;
}

/* False if it is too short. */
bool perf_sample_parse(const struct perf_event_attr *attr, const uint8_t *start, const uint8_t *end,
                       struct perf_sample *sample);

struct perf_counter {
    uint64_t id, value;
    uint64_t time_enabled, time_running; /* 0 for a member of a group */
};

/* These two return false at the end. */
bool perf_next_counter(const struct perf_event_attr *attr, struct cursor *counters,
                       struct perf_counter *counter);
bool perf_next_branch(struct cursor *branches, struct branch *branch);

/* The enum branch_fact of the third word of the kernel's struct perf_branch_entry. */
uint64_t branch_entry_facts(uint64_t word);
