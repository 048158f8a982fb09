/* Encodes the records that describe a whole process, each into two blocks. Any thread may call
 * these at any time, in a signal handler too. Each returns false if the stream could not grow. */
#pragma once

#include "collector/writer/stream.h"
#include "common/format/process_encoder.h"

/* Zero but for `stream` to begin with. */
struct process_writer {
    struct stream *stream;
    struct lock lock;
    struct chain copies[2];
    uint64_t serial;
    uint8_t payload[MAX_PROCESS_RECORD_SIZE];
};

bool write_process_record(struct process_writer *writer, struct process_fields fields);

bool write_start(struct process_writer *writer, const struct process_start *start);
bool write_mapping(struct process_writer *writer, const struct mapping_facts *mapping);
bool write_sampled(struct process_writer *writer, uint64_t mapping_id);
bool write_end(struct process_writer *writer, enum end_reason reason, uint64_t time,
               uint64_t cpu_time);
bool write_note(struct process_writer *writer, enum note note, int error);
bool write_unprofiled(struct process_writer *writer, enum obstacle obstacle, const char *path);
bool write_phase(struct process_writer *writer, uint64_t time, const char *label);
bool write_child_killed(struct process_writer *writer, uint64_t pid, uint64_t signal_number,
                        uint64_t time);
bool write_rank(struct process_writer *writer, uint64_t rank, uint64_t rank_count);
bool write_language_fact(struct process_writer *writer, enum language language, const void *bytes,
                         size_t size);
