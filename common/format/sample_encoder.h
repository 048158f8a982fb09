/* Turns samples into the payloads of a sample block's records, for every kind of writer. It calls
 * nothing but memcpy and memset, so it is safe in a signal handler and without a C library. */
#pragma once

#include "common/base/bytes.h"
#include "common/format/sample.h"

/* The most that a sample's payload takes. */
#define SAMPLE_RECORD_SIZE(frames, branches) \
    (((size_t)(frames) + 3 * (size_t)(branches) + 32) * MAX_VARINT_SIZE)

enum {
    THREAD_NAME_SIZE = 16,
    MAX_THREAD_RECORD_SIZE = 32 + THREAD_NAME_SIZE,
    MAX_TALLY_RECORD_SIZE = 3 * MAX_VARINT_SIZE,
    MAX_SAMPLE_RECORD_SIZE = SAMPLE_RECORD_SIZE(2 * MAX_STACK_DEPTH, MAX_BRANCHES),
};

struct thread_identity {
    uint32_t number; /* from 1, in order of creation */
    uint32_t tid;
    char name[THREAD_NAME_SIZE];
};

struct written_stack {
    uint32_t depth;
    uint64_t frames[MAX_STACK_DEPTH]; /* outermost first */
};

/* What the next sample of a block is stored as a difference from. Zero is a block's start. It is
 * large, but only the pages that real stacks need are touched. */
struct sample_history {
    uint64_t time, data_address, subject, weight[MAX_METRICS];
    struct written_stack stack, words;
};

/* A stack to be written, innermost first, and how many frames it shares with the last. */
struct stack_change {
    const uint64_t *frames;
    uint32_t depth, kept;
};

struct sample_change {
    const struct sample *sample;
    struct stack_change stack, words;
};

void sample_history_forget(struct sample_history *history);

/* `frames` is innermost first, and at most MAX_STACK_DEPTH deep. */
struct sample_change sample_history_compare(const struct sample_history *history,
                                            const struct sample *sample, const uint64_t *frames,
                                            uint32_t depth);

/* Call once the record is in its block. */
void sample_history_advance(struct sample_history *history, const struct sample_change *change);

/* Each of these returns the payload's size. */
size_t encode_sample(uint8_t *payload, const struct sample_history *history,
                     const struct sample_change *change);
size_t encode_thread(uint8_t *payload, const struct thread_identity *thread);
size_t encode_tally(uint8_t *payload, enum tally_kind kind, uint32_t metric, uint64_t amount);
