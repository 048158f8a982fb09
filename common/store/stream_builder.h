/* Builds one stream in memory, a block at a time, for a writer that is not inside the program. */
#pragma once

#include "common/format/process_encoder.h"
#include "common/format/sample_encoder.h"

#include <glib.h>

/* Where finished blocks go. Streams are numbered from 1. */
struct block_sink {
    void (*put)(struct block_sink *, uint32_t stream, enum block_kind, struct cursor records);
};

/* Zero but for the first two members to begin with. */
struct stream_builder {
    struct block_sink *sink;
    uint32_t number;
    uint64_t serial;
    GByteArray *records;
};

void stream_builder_add(struct stream_builder *stream, struct process_fields fields);

/* Hands over the process records in hand. Call it last too. */
void stream_builder_flush(struct stream_builder *stream);

/* One thread's blocks. `stream` must outlive it. */
struct thread_builder *thread_builder_new(struct stream_builder *stream,
                                          const struct thread_identity *identity);

/* `frames` is innermost first, and at most MAX_STACK_DEPTH deep. */
void thread_builder_add(struct thread_builder *thread, const struct sample *sample,
                        const uint64_t *frames, uint32_t depth);
void thread_builder_tally(struct thread_builder *thread, enum tally_kind kind, uint32_t metric,
                          uint64_t amount);
void thread_builder_rename(struct thread_builder *thread, const struct thread_identity *identity);

/* Makes the next stack be written whole: its addresses may now mean other code. */
void thread_builder_forget_stack(struct thread_builder *thread);

/* Each hands over the samples in hand. */
void thread_builder_flush(struct thread_builder *thread);
void thread_builder_finish(struct thread_builder *thread);
