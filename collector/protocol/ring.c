#include "collector/protocol/ring.h"

#include "common/format/perf_record.h"

enum { WORD = sizeof(uint64_t) };

static bool read_sample(const struct ring *ring, struct perf_record written,
                        struct ring_record *record, struct branch *branches)
{
    const struct perf_event_attr attr = {.sample_type = ring->sample_type,
                                         .read_format = RING_READ_FORMAT};
    struct perf_sample sample;
    if (!perf_sample_parse(&attr, written.body.at, written.body.end, &sample))
        return false;
    struct perf_counter counter;
    perf_next_counter(&attr, &sample.counters, &counter);
    struct branch newest = {0};
    perf_next_branch(&(struct cursor){sample.branches.at, sample.branches.end, false}, &newest);
    *record = (struct ring_record){
        .kind = RING_SAMPLE,
        .pc = sample.ip,
        .is_exact = written.misc & PERF_RECORD_MISC_EXACT_IP,
        .is_in_kernel = (written.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
        .data_address = sample.address,
        .data_source = sample.data_source,
        .latency = sample.latency,
        .branch_from = newest.from,
        .branch_to = newest.to,
        .reading = {counter.value, counter.time_enabled, counter.time_running}};
    while (branches && record->branch_count < RING_MOST_BRANCHES &&
           perf_next_branch(&sample.branches, &branches[record->branch_count]))
        record->branch_count++;
    return true;
}

static bool read_record(const struct ring *ring, uint64_t offset, size_t size,
                        struct ring_record *record, struct branch *branches)
{
    /* A record that straddles the end of the ring is read from a copy. */
    const size_t before_end = ring->size - offset;
    uint8_t joined[size > before_end ? size : 1];
    if (size > before_end) {
        __builtin_memcpy(joined, ring->data + offset, before_end);
        __builtin_memcpy(joined + before_end, ring->data, size - before_end);
    }
    struct perf_record written = perf_record_at(size > before_end ? joined : ring->data + offset);
    switch (written.type) {
    case PERF_RECORD_SAMPLE:
        return read_sample(ring, written, record, branches);
    case PERF_RECORD_LOST:
        cursor_take(&written.body, WORD); /* the event's ID */
        __attribute__((fallthrough));
    case PERF_RECORD_LOST_SAMPLES:
        *record = (struct ring_record){RING_LOST, .lost = cursor_fixed(&written.body, WORD)};
        return true;
    case PERF_RECORD_THROTTLE:
        *record = (struct ring_record){.kind = RING_THROTTLE};
        return true;
    default:
        return false;
    }
}

bool ring_next(struct ring *ring, struct ring_record *record, struct branch *branches)
{
    const uint64_t head = ring_head(ring);
    uint64_t tail = ring->header->data_tail;
    bool found = false;
    while (!found && tail != head) {
        /* Records are whole words, so a header never straddles the end. */
        const uint64_t offset = tail & (ring->size - 1);
        const size_t size = ((const struct perf_event_header *)(ring->data + offset))->size;
        const bool is_sound =
            size >= WORD && size % WORD == 0 && size <= head - tail && size <= ring->size;
        tail = is_sound ? tail + size : head;
        found = is_sound && read_record(ring, offset, size, record, branches);
    }
    __atomic_store_n(&ring->header->data_tail, tail, __ATOMIC_RELEASE);
    return found;
}
