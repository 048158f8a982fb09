/* The stream of this process image. What these functions have taken survives SIGKILL. If the file
 * cannot grow they return false, and the trouble is noted for the user. */
#pragma once

#include "collector/tracer/valgrind.h"
#include "collector/writer/process_writer.h"

/* Nanoseconds on the stream's clock. It costs a system call. */
uint64_t output_now(void);

/* False in a child under -F off, or if there is no stream: then all output is dropped. */
bool output_is_recording(void);

/* Complete records, each with its type and length: at most MAX_BLOCK_SIZE less a block_header. */
struct block_contents {
    const uint8_t *records;
    size_t size;
};

enum { BLOCKS_AT_ONCE = 4 };

/* Writes up to that many whole blocks, which is the cheapest way to write much. The file grows by a
 * multiple of BLOCK_UNIT. */
bool output_blocks(enum block_kind kind, const struct block_contents *blocks, size_t count);

/* Adds one record, of at most 256 KB, to the current block of that kind, or to a new one. */
bool output_record(enum block_kind kind, uint8_t type, const void *payload, size_t size);

/* Whether such a record would go to the current block. */
bool output_has_room(enum block_kind kind, size_t size);

/* Moves to a new block of that kind, with room for a record of that size. */
bool output_begin_block(enum block_kind kind, size_t size);

/* For records of the process blocks, while output_is_recording. */
struct process_writer *output_process_writer(void);

/* Leaves a note, once. collect prints its text when the program has ended, and so does every
 * report. */
void output_note(enum note note, int error);

/* Counts bytes that are to go into the run's traces. False, and tells collect, past `limit`. */
bool output_claim_trace(size_t size, uint64_t limit);

/* The rest is for the core. */

/* Opens the control page, the log and the stream. `process` is the number that an earlier image of
 * this process had, or 0. */
void output_start(const char *control_path, uint32_t process);
void output_after_fork(void);
void output_end(enum end_reason reason);

uint32_t output_process(void);

/* Tells collect that there are new files to archive. */
void output_announce(void);

/* Writes a line for collect to the log: see collector/protocol/tracer_protocol.h. */
void output_log(const char *format, ...) __attribute__((format(printf, 1, 2)));
