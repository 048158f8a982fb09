/* Appends one thread's records to its stream. Safe in a signal handler; callers keep signals
 * blocked.
 *
 * Each record is stored as its difference from the one before, and every block starts afresh so
 * that it can be read alone. A writer may serve several threads in turn. It is large, but only
 * the pages that real stacks need are touched. */
#pragma once

#include "collector/writer/stream.h"
#include "common/format/sample_encoder.h"

/* Zero but for `stream` to begin with. */
struct sample_writer {
    struct stream *stream;
    struct chain chain;
    struct thread_identity thread;
    struct sample_history history;
    uint8_t payload[MAX_SAMPLE_RECORD_SIZE];
};

/* Each of these returns false if the stream could not grow. */

bool write_thread(struct sample_writer *writer, const struct thread_identity *thread);

/* `frames` is innermost first, and at most MAX_STACK_DEPTH deep. */
bool write_sample(struct sample_writer *writer, const struct sample *sample, const uint64_t *frames,
                  uint32_t depth);

bool write_tally(struct sample_writer *writer, enum tally_kind kind, uint32_t metric,
                 uint64_t amount);

/* The two halves of write_sample. The first needs no signals blocked, and is false if the block is
 * full. A provisional record must be rolled back before another sample is written. */
bool write_sample_if_room(struct sample_writer *writer, const struct sample *sample,
                          const uint64_t *frames, uint32_t depth, bool is_provisional);
bool sample_writer_make_room(struct sample_writer *writer, const struct sample *sample,
                             const uint64_t *frames, uint32_t depth);

static inline bool thread_identities_equal(const struct thread_identity *a,
                                           const struct thread_identity *b)
{
    uint64_t x[3], y[3];
    _Static_assert(sizeof x == sizeof *a, "no padding");
    __builtin_memcpy(x, a, sizeof x);
    __builtin_memcpy(y, b, sizeof y);
    return x[0] == y[0] && x[1] == y[1] && x[2] == y[2];
}

/* Makes the next stack be written whole: its addresses may now mean other code. */
static inline void sample_writer_forget_stack(struct sample_writer *writer)
{
    writer->history.stack.depth = 0;
}
