#include "analyzer/input/block_reader.h"

void block_reader_start(struct block_reader *reader, struct cursor records, const GArray *tree,
                        const GArray *bases)
{
    reader->records = records;
    reader->tree = tree;
    reader->bases = bases;
    reader->last_node = 0;
    reader->count = 1;
    reader->is_malformed = false;
    reader->sample = (struct sample){0};
    reader->depth = 0;
    memset(reader->last_weight, 0, sizeof reader->last_weight);
}

static bool read_thread(struct block_reader *reader, struct cursor *payload)
{
    reader->thread_number = cursor_varint(payload);
    reader->tid = cursor_varint(payload);
    const struct cursor name = cursor_string(payload);
    const size_t length = MIN(cursor_left(&name), sizeof reader->thread_name - 1);
    if (length)
        memcpy(reader->thread_name, name.at, length);
    reader->thread_name[length] = '\0';
    return true;
}

static bool read_tally(struct block_reader *reader, struct cursor *payload)
{
    reader->tally_kind = cursor_varint(payload);
    reader->tally_metric = cursor_varint(payload);
    reader->tally_amount = cursor_varint(payload);
    return reader->tally_metric < MAX_METRICS;
}

static void read_optional_fields(struct block_reader *reader, struct cursor *payload, uint64_t leaf)
{
    struct sample *sample = &reader->sample;
    if (sample->flags & SAMPLE_HAS_WEIGHT)
        reader->last_weight[sample->metric] = cursor_varint(payload);
    sample->weight = reader->last_weight[sample->metric];
    sample->event_pc =
        sample->flags & SAMPLE_HAS_EVENT_PC ? leaf + cursor_difference(payload) : leaf - 1;
    if (sample->flags & SAMPLE_HAS_DATA_ADDRESS) {
        sample->data_address += cursor_difference(payload);
        sample->data_place = cursor_varint(payload);
    }
    sample->data_source = sample->flags & SAMPLE_HAS_DATA_SOURCE ? cursor_varint(payload) : 0;
    sample->latency = sample->flags & SAMPLE_HAS_LATENCY ? cursor_varint(payload) : 0;
    if (sample->flags & SAMPLE_HAS_LAST_BRANCH) {
        sample->branch_from = leaf + cursor_difference(payload);
        sample->branch_to = leaf + cursor_difference(payload);
    }
    if (sample->flags & SAMPLE_MULTIPLEXED) {
        sample->time_enabled = cursor_varint(payload);
        sample->time_running = cursor_varint(payload);
    }
}

/* Most of a stream is frames, whose lengths no processor can predict. So a number of up to eight
 * bytes is decoded without a branch, wherever the block has that many left. */
static void read_frames(struct cursor *payload, const uint8_t *block_end, uint64_t frame,
                        uint64_t *frames, uint64_t count)
{
    const uint8_t *at = payload->at;
    uint64_t done = 0;
    for (uint64_t word; done < count && block_end - at >= (ptrdiff_t)sizeof word; done++) {
        memcpy(&word, at, sizeof word);
        const uint64_t last_bytes = ~word & UINT64_C(0x8080808080808080);
        if (!last_bytes)
            break;
        at += (unsigned)__builtin_ctzll(last_bytes) / 8 + 1;
        word &= last_bytes ^ (last_bytes - 1);
        word = (word & UINT64_C(0x007f007f007f007f)) | (word & UINT64_C(0x7f007f007f007f00)) >> 1;
        word = (word & UINT64_C(0x00003fff00003fff)) | (word & UINT64_C(0x3fff00003fff0000)) >> 2;
        word = (word & UINT32_MAX) | word >> 32 << 28;
        frames[done] = frame += unzigzag(word);
    }
    cursor_take(payload, (uint64_t)(at - payload->at));
    for (; done < count; done++)
        frames[done] = frame += cursor_difference(payload);
}

/* Changes a stack of *depth frames into the next. Returns how many it kept, or -1. */
static int32_t read_stack(const struct block_reader *reader, struct cursor *payload,
                          uint64_t *frames, uint32_t *depth)
{
    const uint64_t kept = cursor_varint(payload), added = cursor_varint(payload);
    if (kept > *depth || added > MAX_STACK_DEPTH - kept)
        return -1;
    *depth = (uint32_t)(kept + added);
    read_frames(payload, reader->records.end, kept ? frames[kept - 1] : 0, frames + kept, added);
    return (int32_t)kept;
}

/* Reads what follows the stack, up to the language's words. False if there are none. */
static bool read_up_to_words(struct block_reader *reader, struct cursor *payload)
{
    struct sample *sample = &reader->sample;
    const bool has_words = sample->flags & SAMPLE_HAS_LANGUAGE;
    read_optional_fields(reader, payload, reader->depth ? reader->frames[reader->depth - 1] : 0);
    sample->language = has_words ? cursor_varint(payload) : LANGUAGE_NONE;
    sample->language_state = has_words ? cursor_varint(payload) : 0;
    sample->language_words = reader->language_words;
    return has_words;
}

/* Reads what follows the language's words. */
static bool read_after_words(struct block_reader *reader, struct cursor *payload)
{
    struct sample *sample = &reader->sample;
    const uint64_t count = sample->flags & SAMPLE_HAS_BRANCHES ? cursor_varint(payload) : 0;
    if (count > MAX_BRANCHES)
        return false;
    uint64_t address = reader->depth ? reader->frames[reader->depth - 1] : 0;
    for (uint64_t i = 0; i < count; i++) {
        reader->branches[i].to = address += cursor_difference(payload);
        reader->branches[i].from = address += cursor_difference(payload);
        reader->branches[i].facts = cursor_varint(payload);
    }
    sample->branches = reader->branches;
    sample->branch_count = (uint32_t)count;
    if (sample->flags & SAMPLE_HAS_SUBJECT) {
        sample->subject += cursor_difference(payload);
        sample->subject_detail = cursor_varint(payload);
    }
    if (sample->flags & SAMPLE_HAS_LEAPS)
        sample->leaps = cursor_varint(payload);
    if (sample->flags & SAMPLE_HAS_KERNEL_STACK)
        sample->kernel_stack = cursor_varint(payload);
    return true;
}

static bool read_sample(struct block_reader *reader, struct cursor *payload)
{
    struct sample *sample = &reader->sample;
    sample->flags = (uint32_t)cursor_varint(payload);
    const uint64_t metric = cursor_varint(payload);
    sample->time += cursor_difference(payload);
    const int32_t kept = read_stack(reader, payload, reader->frames, &reader->depth);
    if (metric >= MAX_METRICS || kept < 0)
        return false;
    sample->metric = (uint32_t)metric;
    reader->kept = (uint32_t)kept;
    if (read_up_to_words(reader, payload) &&
        read_stack(reader, payload, reader->language_words, &sample->language_depth) < 0)
        return false;
    return read_after_words(reader, payload);
}

/* Writes the node's stack over that of the node `last`. Returns how many frames they share. */
static uint32_t expand(const struct block_reader *reader, uint64_t node, uint32_t last,
                       uint64_t *frames, uint32_t *depth)
{
    const struct shared_node *nodes = (const struct shared_node *)reader->tree->data;
    *depth = nodes[node].depth;
    while (node != last) {
        if (nodes[last].depth > nodes[node].depth) {
            last = nodes[last].parent;
        } else {
            frames[nodes[node].depth - 1] = shared_node_address(&nodes[node], reader->bases);
            node = nodes[node].parent;
        }
    }
    return nodes[node].depth;
}

static bool read_sum(struct block_reader *reader, struct cursor *payload)
{
    struct sample *sample = &reader->sample;
    sample->flags = (uint32_t)cursor_varint(payload);
    const uint64_t metric = cursor_varint(payload), time_passed = cursor_difference(payload);
    sample->time += time_passed;
    reader->count = cursor_varint(payload);
    const uint64_t node = cursor_varint(payload);
    if (!reader->bases || metric >= MAX_METRICS || node >= reader->tree->len)
        return false;
    sample->metric = (uint32_t)metric;
    /* At another time, the same addresses may be other code. */
    reader->kept =
        expand(reader, node, time_passed ? 0 : reader->last_node, reader->frames, &reader->depth);
    reader->last_node = (uint32_t)node;
    if (read_up_to_words(reader, payload)) {
        const uint64_t words = cursor_varint(payload);
        if (words >= reader->tree->len)
            return false;
        expand(reader, words, 0, reader->language_words, &sample->language_depth);
    }
    return read_after_words(reader, payload);
}

enum record_type block_reader_next(struct block_reader *reader)
{
    const uint64_t with_stack = reader->tree ? RECORD_SUM : RECORD_SAMPLE;
    struct cursor payload;
    for (uint64_t type; stream_next_record(&reader->records, &type, &payload);) {
        if (type != with_stack && type != RECORD_THREAD && type != RECORD_TALLY)
            continue;
        const bool is_valid = type == RECORD_SAMPLE   ? read_sample(reader, &payload)
                              : type == RECORD_SUM    ? read_sum(reader, &payload)
                              : type == RECORD_THREAD ? read_thread(reader, &payload)
                                                      : read_tally(reader, &payload);
        if (is_valid && !payload.failed)
            return type == RECORD_SUM ? RECORD_SAMPLE : (enum record_type)type;
        cursor_fail(&reader->records);
    }
    reader->is_malformed = reader->records.failed;
    return 0;
}
