/* Writes a new file of blocks from start to end. Unlike the runtime's writer it maps nothing, since
 * nothing reads the file until it is whole. */
#pragma once

#include "common/base/bytes.h"
#include "common/format/format.h"
#include "common/host/error.h"

struct block_file {
    int fd;
    int error; /* the first */
    enum block_kind kind;
    GByteArray *records; /* of the block in hand */
};

/* Failures, of this too, are kept for block_file_close. */
struct block_file block_file_create(const char *path, enum block_kind kind);
bool block_file_close(struct block_file *out, GError **error);

/* Whether the block in hand should be ended before another record. */
bool block_file_is_full(const struct block_file *out);

/* Writes the block in hand, unless it is empty. */
void block_file_end_block(struct block_file *out);

/* Empties `payload`. */
void block_file_add(struct block_file *out, uint64_t type, GByteArray *payload);

void append_number(GByteArray *payload, uint64_t number);
void append_string(GByteArray *payload, const void *bytes, size_t size);
