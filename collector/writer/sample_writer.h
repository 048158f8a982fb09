/* Appends one thread's records to its stream. Safe in a signal handler; callers keep signals
 * blocked.
 *
 * Each record is stored as its difference from the one before, and every block starts afresh so
 * that it can be read alone. A writer may serve several threads in turn. It is large, but only
 * the pages that real stacks need are touched. */
#pragma once

#include "collector/writer/stream.h"
#include "common/sample_encoder.h"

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

/* Makes the next stack be written whole: its addresses may now mean other code. */
static inline void sample_writer_forget_stack(struct sample_writer *writer)
{
    writer->history.stack.depth = 0;
}
