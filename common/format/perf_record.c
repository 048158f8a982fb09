#include "common/format/perf_record.h"

enum { WORD = 8, BRANCH_SIZE = 3 * WORD };

#define TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

static uint64_t size_of_words(uint64_t bits)
{
    uint64_t size = 0;
    for (; bits; bits &= bits - 1)
        size += WORD;
    return size;
}

/* A sample's field, which those of `before` precede. */
static uint64_t leading_field(const struct perf_event_attr *attr, struct cursor body,
                              uint64_t field, uint64_t before)
{
    cursor_take(&body, size_of_words(attr->sample_type & before));
    return attr->sample_type & field ? cursor_fixed(&body, WORD) : 0;
}

/* A field at the end of any other record, which those of `after` follow. */
static uint64_t trailing_field(const struct perf_event_attr *attr, struct cursor body,
                               uint64_t field, uint64_t after)
{
    cursor_take(&body, cursor_left(&body) - size_of_words(attr->sample_type & after) - WORD);
    return attr->sample_id_all && attr->sample_type & field ? cursor_fixed(&body, WORD) : 0;
}

uint64_t perf_record_id(const struct perf_event_attr *attr, struct perf_record record)
{
    const bool is_sample = record.type == PERF_RECORD_SAMPLE;
    if (attr->sample_type & PERF_SAMPLE_IDENTIFIER)
        return (is_sample ? leading_field : trailing_field)(attr, record.body,
                                                            PERF_SAMPLE_IDENTIFIER, 0);
    return is_sample ? leading_field(attr, record.body, PERF_SAMPLE_ID,
                                     PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                         PERF_SAMPLE_ADDR)
                     : trailing_field(attr, record.body, PERF_SAMPLE_ID,
                                      PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
}

uint64_t perf_trailing_time(const struct perf_event_attr *attr, struct cursor body)
{
    const uint64_t time = trailing_field(attr, body, PERF_SAMPLE_TIME,
                                         PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
                                             PERF_SAMPLE_IDENTIFIER);
    return time == UINT64_MAX ? 0 : time;
}

static inline uint64_t word_if(struct cursor *body, uint64_t is_present)
{
    return is_present ? cursor_fixed(body, WORD) : 0;
}

/* No record is as long as a count that overflows the product. */
static inline struct cursor take_array(struct cursor *body, uint64_t count, uint64_t element_size)
{
    return cursor_take(body, (count < UINT32_MAX ? count : UINT32_MAX) * element_size);
}

static inline struct cursor take_counters(uint64_t format, struct cursor *body)
{
    const uint64_t each = WORD + size_of_words(format & (PERF_FORMAT_ID | PERF_NEWER_FORMAT_LOST));
    if (!(format & PERF_FORMAT_GROUP))
        return cursor_take(body, each + size_of_words(format & TIMES));
    const uint64_t count = cursor_fixed(body, WORD);
    cursor_take(body, size_of_words(format & TIMES));
    return take_array(body, count, each);
}

static inline struct cursor take_branches(uint64_t filter, struct cursor *body)
{
    const uint64_t count = cursor_fixed(body, WORD);
    word_if(body, filter & PERF_NEWER_BRANCH_HW_INDEX);
    const struct cursor branches = take_array(body, count, BRANCH_SIZE);
    take_array(body, filter & PERF_NEWER_BRANCH_COUNTERS ? count : 0, WORD);
    return branches;
}

static struct cursor take_stack(struct cursor *body)
{
    const uint64_t room = cursor_fixed(body, WORD);
    struct cursor bytes = cursor_take(body, room);
    const uint64_t filled = word_if(body, room);
    return cursor_take(&bytes, filled < room ? filled : room);
}

bool perf_sample_parse(const struct perf_event_attr *attr, const uint8_t *start, const uint8_t *end,
                       struct perf_sample *sample)
{
    struct cursor body = {start, end, false};
    const uint64_t type = attr->sample_type;
    const struct cursor none = {0};
    word_if(&body, type & PERF_SAMPLE_IDENTIFIER);
    sample->ip = word_if(&body, type & PERF_SAMPLE_IP);
    const uint64_t task = word_if(&body, type & PERF_SAMPLE_TID);
    sample->pid = (uint32_t)task;
    sample->tid = (uint32_t)(task >> 32);
    sample->time = word_if(&body, type & PERF_SAMPLE_TIME);
    sample->address = word_if(&body, type & PERF_SAMPLE_ADDR);
    word_if(&body, type & PERF_SAMPLE_ID);
    sample->stream = word_if(&body, type & PERF_SAMPLE_STREAM_ID);
    word_if(&body, type & PERF_SAMPLE_CPU);
    sample->period = type & PERF_SAMPLE_PERIOD ? cursor_fixed(&body, WORD) : attr->sample_period;
    sample->counters = type & PERF_SAMPLE_READ ? take_counters(attr->read_format, &body) : none;
    sample->callchain =
        type & PERF_SAMPLE_CALLCHAIN ? take_array(&body, cursor_fixed(&body, WORD), WORD) : none;
    if (type & PERF_SAMPLE_RAW)
        cursor_take(&body, cursor_fixed(&body, sizeof(uint32_t)));
    sample->branches =
        type & PERF_SAMPLE_BRANCH_STACK ? take_branches(attr->branch_sample_type, &body) : none;
    sample->register_abi = word_if(&body, type & PERF_SAMPLE_REGS_USER);
    sample->copy.register_mask = attr->sample_regs_user;
    sample->copy.registers =
        sample->register_abi ? cursor_take(&body, size_of_words(attr->sample_regs_user)) : none;
    sample->copy.bytes = type & PERF_SAMPLE_STACK_USER ? take_stack(&body) : none;
    sample->copy.chain = sample->callchain;
    sample->latency = word_if(&body, type & (PERF_SAMPLE_WEIGHT | PERF_NEWER_SAMPLE_WEIGHT_STRUCT));
    if (type & PERF_NEWER_SAMPLE_WEIGHT_STRUCT)
        sample->latency = (uint32_t)sample->latency;
    sample->data_source = word_if(&body, type & PERF_SAMPLE_DATA_SRC);
    return !body.failed;
}

bool perf_next_counter(const struct perf_event_attr *attr, struct cursor *counters,
                       struct perf_counter *counter)
{
    const uint64_t format = attr->read_format;
    counter->value = cursor_fixed(counters, WORD);
    const uint64_t times = format & PERF_FORMAT_GROUP ? 0 : format;
    counter->time_enabled = word_if(counters, times & PERF_FORMAT_TOTAL_TIME_ENABLED);
    counter->time_running = word_if(counters, times & PERF_FORMAT_TOTAL_TIME_RUNNING);
    counter->id = word_if(counters, format & PERF_FORMAT_ID);
    word_if(counters, format & PERF_NEWER_FORMAT_LOST);
    return !counters->failed;
}

/* Older headers lack the later fields. Only perf itself sets the bit for a branch not taken. */
uint64_t branch_entry_facts(uint64_t word)
{
    const uint64_t extended_type = 15, first_new_type = 16;
    const uint64_t verdicts =
        word & (BRANCH_MISPREDICTED | BRANCH_PREDICTED | BRANCH_IN_TRANSACTION | BRANCH_ABORTED);
    const uint64_t cycles = word >> 4 & 0xffff, type = word >> 20 & 15, new_type = word >> 26 & 15;
    return verdicts | (word >> 33 & 1 ? BRANCH_NOT_TAKEN : 0) | cycles << BRANCH_CYCLES_SHIFT |
           (type == extended_type ? first_new_type + new_type : type) << BRANCH_TYPE_SHIFT;
}

bool perf_next_branch(struct cursor *branches, struct branch *branch)
{
    if (cursor_left(branches) < BRANCH_SIZE)
        return false;
    branch->from = cursor_fixed(branches, WORD);
    branch->to = cursor_fixed(branches, WORD);
    branch->facts = branch_entry_facts(cursor_fixed(branches, WORD));
    return true;
}
