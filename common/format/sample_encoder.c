#include "common/format/sample_encoder.h"

const struct sample blank_sample;

void sample_history_forget(struct sample_history *history)
{
    history->time = history->data_address = history->subject = 0;
    history->stack.depth = history->words.depth = 0;
    __builtin_memset(history->weight, 0, sizeof history->weight);
}

static struct stack_change compare_stack(const struct written_stack *last, const uint64_t *frames,
                                         uint32_t depth)
{
    const uint32_t common = depth < last->depth ? depth : last->depth;
    uint32_t kept = 0;
    while (kept < common && last->frames[kept] == frames[depth - 1 - kept])
        kept++;
    return (struct stack_change){frames, depth, kept};
}

struct sample_change sample_history_compare(const struct sample_history *history,
                                            const struct sample *sample, const uint64_t *frames,
                                            uint32_t depth)
{
    struct sample_change change = {sample, compare_stack(&history->stack, frames, depth), {0}};
    if (sample->flags & SAMPLE_HAS_LANGUAGE)
        change.words =
            compare_stack(&history->words, sample->language_words, sample->language_depth);
    return change;
}

static void remember_stack(struct written_stack *last, struct stack_change change)
{
    for (uint32_t i = change.kept; i < change.depth; i++)
        last->frames[i] = change.frames[change.depth - 1 - i];
    last->depth = change.depth;
}

void sample_history_advance(struct sample_history *history, const struct sample_change *change)
{
    const struct sample *sample = change->sample;
    remember_stack(&history->stack, change->stack);
    if (sample->flags & SAMPLE_HAS_LANGUAGE)
        remember_stack(&history->words, change->words);
    history->time = sample->time;
    history->weight[sample->metric] = sample->weight;
    if (sample->flags & SAMPLE_HAS_DATA_ADDRESS)
        history->data_address = sample->data_address;
    if (sample->flags & SAMPLE_HAS_SUBJECT)
        history->subject = sample->subject;
}

static uint8_t *put_stack(uint8_t *out, struct stack_change change)
{
    const uint32_t added = change.depth - change.kept;
    out = put_varint(put_varint(out, change.kept), added);
    uint64_t previous = change.kept ? change.frames[added] : 0;
    for (uint32_t i = added; i--; previous = change.frames[i])
        out = put_varint(out, zigzag(change.frames[i] - previous));
    return out;
}

static uint8_t *put_event_fields(uint8_t *out, const struct sample_history *history,
                                 const struct sample *sample, uint64_t leaf)
{
    const uint32_t flags = sample->flags;
    if (flags & SAMPLE_HAS_EVENT_PC)
        out = put_varint(out, zigzag(sample->event_pc - leaf));
    if (flags & SAMPLE_HAS_DATA_ADDRESS) {
        out = put_varint(out, zigzag(sample->data_address - history->data_address));
        out = put_varint(out, sample->data_place);
    }
    if (flags & SAMPLE_HAS_DATA_SOURCE)
        out = put_varint(out, sample->data_source);
    if (flags & SAMPLE_HAS_LATENCY)
        out = put_varint(out, sample->latency);
    if (flags & SAMPLE_HAS_LAST_BRANCH) {
        out = put_varint(out, zigzag(sample->branch_from - leaf));
        out = put_varint(out, zigzag(sample->branch_to - leaf));
    }
    if (flags & SAMPLE_MULTIPLEXED)
        out = put_varint(put_varint(out, sample->time_enabled), sample->time_running);
    return out;
}

/* A branch's target is near the source of the next, which comes before it here. */
static uint8_t *put_branches(uint8_t *out, const struct sample *sample, uint64_t leaf)
{
    out = put_varint(out, sample->branch_count);
    for (uint32_t i = 0; i < sample->branch_count; i++) {
        const struct branch *branch = &sample->branches[i];
        out = put_varint(out, zigzag(branch->to - (i ? branch[-1].from : leaf)));
        out = put_varint(put_varint(out, zigzag(branch->from - branch->to)), branch->facts);
    }
    return out;
}

size_t encode_sample(uint8_t *payload, const struct sample_history *history,
                     const struct sample_change *change)
{
    const struct sample *sample = change->sample;
    const uint64_t leaf = change->stack.depth ? change->stack.frames[0] : 0;
    const bool has_new_weight = sample->weight != history->weight[sample->metric];
    const uint32_t flags = sample->flags | (has_new_weight ? SAMPLE_HAS_WEIGHT : 0);
    uint8_t *out = put_varint(put_varint(payload, flags), sample->metric);
    out = put_stack(put_varint(out, zigzag(sample->time - history->time)), change->stack);
    if (flags & SAMPLE_HAS_WEIGHT)
        out = put_varint(out, sample->weight);
    out = put_event_fields(out, history, sample, leaf);
    if (flags & SAMPLE_HAS_LANGUAGE)
        out = put_stack(put_varint(put_varint(out, sample->language), sample->language_state),
                        change->words);
    if (flags & SAMPLE_HAS_BRANCHES)
        out = put_branches(out, sample, leaf);
    if (flags & SAMPLE_HAS_SUBJECT)
        out = put_varint(put_varint(out, zigzag(sample->subject - history->subject)),
                         sample->subject_detail);
    if (flags & SAMPLE_HAS_LEAPS)
        out = put_varint(out, sample->leaps);
    return (size_t)(out - payload);
}

size_t encode_thread(uint8_t *payload, const struct thread_identity *thread)
{
    uint8_t *out = put_varint(put_varint(payload, thread->number), thread->tid);
    size_t length = 0;
    while (length < THREAD_NAME_SIZE && thread->name[length])
        length++;
    out = put_varint(out, length);
    __builtin_memcpy(out, thread->name, length);
    return (size_t)(out - payload) + length;
}

size_t encode_tally(uint8_t *payload, enum tally_kind kind, uint32_t metric, uint64_t amount)
{
    return (size_t)(put_varint(put_varint(put_varint(payload, kind), metric), amount) - payload);
}
