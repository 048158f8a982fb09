#include "collector/protocol/ring.h"

#include "common/format/branch_entry.h"

enum { WORD = sizeof(uint64_t), BRANCH_ENTRY_WORDS = 3 };

/* Records are whole words, so a word never straddles the end of the ring, though a record may. */
struct words {
    const struct ring *ring;
    uint64_t at, end;
    struct branch *branches; /* room for a sample's, or NULL */
};

static uint64_t next_word(struct words *words)
{
    if (words->at >= words->end)
        return 0;
    const uint64_t offset = words->at & (words->ring->size - 1);
    words->at += WORD;
    return *(const uint64_t *)(words->ring->data + offset);
}

static uint64_t word_if(struct words *words, uint64_t field)
{
    return words->ring->sample_type & field ? next_word(words) : 0;
}

static void read_branches(struct words *words, struct ring_record *record)
{
    const uint64_t entry_size = BRANCH_ENTRY_WORDS * WORD;
    const uint64_t claimed = word_if(words, PERF_SAMPLE_BRANCH_STACK);
    const uint64_t room = (words->end - words->at) / entry_size;
    const uint64_t count = claimed < room ? claimed : room;
    struct words entries = *words;
    words->at += count * entry_size;
    if (count) {
        struct words newest = entries;
        record->branch_from = next_word(&newest);
        record->branch_to = next_word(&newest);
    }
    for (uint64_t i = 0; words->branches && i < count && i < RING_MOST_BRANCHES; i++) {
        struct branch *branch = &words->branches[record->branch_count++];
        branch->from = next_word(&entries);
        branch->to = next_word(&entries);
        branch->facts = branch_entry_facts(next_word(&entries));
    }
}

static void read_sample(struct words *words, struct ring_record *record)
{
    word_if(words, PERF_SAMPLE_IDENTIFIER);
    record->pc = word_if(words, PERF_SAMPLE_IP);
    word_if(words, PERF_SAMPLE_TID);
    word_if(words, PERF_SAMPLE_TIME);
    record->data_address = word_if(words, PERF_SAMPLE_ADDR);
    word_if(words, PERF_SAMPLE_ID);
    word_if(words, PERF_SAMPLE_STREAM_ID);
    word_if(words, PERF_SAMPLE_CPU);
    word_if(words, PERF_SAMPLE_PERIOD);
    record->reading.count = word_if(words, PERF_SAMPLE_READ);
    record->reading.time_enabled = word_if(words, PERF_SAMPLE_READ);
    record->reading.time_running = word_if(words, PERF_SAMPLE_READ);
    read_branches(words, record);
    record->latency = word_if(words, PERF_SAMPLE_WEIGHT);
    record->data_source = word_if(words, PERF_SAMPLE_DATA_SRC);
}

static bool read_record(struct words *words, struct perf_event_header header,
                        struct ring_record *record)
{
    *record = (struct ring_record){.kind = RING_LOST};
    switch (header.type) {
    case PERF_RECORD_SAMPLE:
        record->kind = RING_SAMPLE;
        record->is_exact = header.misc & PERF_RECORD_MISC_EXACT_IP;
        record->is_in_kernel =
            (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
        read_sample(words, record);
        return true;
    case PERF_RECORD_LOST:
        next_word(words); /* the event's ID */
        record->lost = next_word(words);
        return true;
    case PERF_RECORD_LOST_SAMPLES:
        record->lost = next_word(words);
        return true;
    case PERF_RECORD_THROTTLE:
        record->kind = RING_THROTTLE;
        return true;
    default:
        return false;
    }
}

bool ring_next(struct ring *ring, struct ring_record *record)
{
    return ring_next_with_branches(ring, record, NULL);
}

bool ring_next_with_branches(struct ring *ring, struct ring_record *record, struct branch *branches)
{
    const uint64_t head = ring_head(ring);
    uint64_t tail = ring->header->data_tail;
    bool found = false;
    while (!found && tail != head) {
        struct words words = {ring, tail, head, branches};
        const uint64_t first = next_word(&words);
        struct perf_event_header header;
        __builtin_memcpy(&header, &first, sizeof header);
        const bool is_sound =
            header.size >= WORD && header.size % WORD == 0 && header.size <= head - tail;
        words.end = tail = is_sound ? tail + header.size : head;
        found = is_sound && read_record(&words, header, record);
    }
    __atomic_store_n(&ring->header->data_tail, tail, __ATOMIC_RELEASE);
    return found;
}
