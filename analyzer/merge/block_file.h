/* Writes a new file of blocks from start to end. Unlike the runtime's writer it maps nothing, since
 * nothing reads the file until it is whole. */
#pragma once

#include "common/format/format.h"
#include "common/host/containers.h"
#include "common/host/error.h"

struct block_file {
    int fd;
    int error; /* the first */
    enum block_kind kind;
    GByteArray *records; /* of the block in hand */
    GByteArray *payload; /* of the next record, which the caller builds up here */
};

/* Failures, of this too, are kept for block_file_close. */
struct block_file block_file_create(const char *path, enum block_kind kind);
bool block_file_close(struct block_file *out, GError **error);

/* Writes the block in hand, unless it is empty. */
void block_file_end_block(struct block_file *out);

/* The same, but only if it is full. True if it was. */
bool block_file_make_room(struct block_file *out);

/* Adds a record with the payload, and empties that. */
void block_file_add(struct block_file *out, uint64_t type);
