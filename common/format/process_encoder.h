/* Turns facts about a whole process into the payloads of a process block's records, for every kind
 * of writer. Safe in a signal handler and without a C library. */
#pragma once

#include "common/base/bytes.h"
#include "common/format/format.h"

enum {
    MAX_COMMAND_SIZE = 3072,
    MAX_TITLE_SIZE = 256,
    MAX_RECORD_TEXT_SIZE = 4096,
    MAX_PROCESS_RECORD_SIZE = MAX_RECORD_TEXT_SIZE + 512,
};

struct process_start {
    uint64_t time;
    uint64_t process; /* unique in the run, and kept across an exec */
    uint64_t pid, parent_pid;
    const char *command; /* each argument with its terminator */
    size_t command_size;
};

/* What is behind a mapping that processes can share. `device` is 0 for any other. */
struct shared_memory {
    uint64_t device, inode, offset;
};
_Static_assert(sizeof(struct shared_memory) == 24, "on-disk layout");

struct mapping_facts {
    uint64_t time;
    uint64_t id;
    enum mapping_kind kind;
    uint64_t start, end;
    uint64_t bias;                /* an address in memory, less the same address in the file */
    uint64_t file_size, modified; /* both 0 if the file was already gone */
    uint8_t build_id[MAX_BUILD_ID_SIZE];
    size_t build_id_size;
    const char *path;
    struct shared_memory shared;
};

struct record_string {
    const void *start;
    size_t size;
};

/* Every process record is a serial number, some numbers, then some strings. The strings are
 * borrowed, and together at most 88 bytes longer than MAX_RECORD_TEXT_SIZE. */
struct process_fields {
    enum record_type type;
    uint32_t number_count, string_count;
    uint64_t numbers[8];
    struct record_string strings[3];
};

/* As much of the text as a record holds. */
struct record_string record_text(const char *text);

struct process_fields start_fields(const struct process_start *start);
struct process_fields mapping_fields(const struct mapping_facts *mapping);
struct process_fields title_fields(uint64_t time, const char *title);
struct process_fields end_fields(enum end_reason reason, uint64_t time, uint64_t cpu_time,
                                 uint64_t stream_size);

/* Returns the payload's size. */
size_t encode_process_record(uint8_t *payload, uint64_t serial,
                             const struct process_fields *fields);
