/* Appends blocks to a stream file, and records to blocks. Safe in a signal handler.
 *
 * A block is written out in full before it is mapped, so a full disk fails a write rather than
 * raising SIGBUS. A record counts once its block's commit word is stored, so SIGKILL can lose only
 * the record in progress. Callers of chain_grow keep signals blocked. */
#pragma once

#include "common/base/lock.h"
#include "common/format/format.h"

enum { MOST_WINDOWS = 32 };

/* A large part of the file, mapped for good. */
struct stream_window {
    uint8_t *start;
    uint64_t offset, size;
};

struct stream {
    /* A writable descriptor of the file, or a negative error; asked for at every growth, since the
     * program may close any descriptor. */
    int (*open)(void);
    void (*close)(int fd);
    /* Tries to run the function where a descriptor is free, after `open` gave -EMFILE. */
    void (*with_room)(void (*function)(void *), void *argument);
    size_t page_size;
    struct lock lock;
    uint64_t size;
    int error;           /* why the file last failed to grow */
    uint32_t retry_wait; /* requests to refuse before trying again */
    /* The kernel limits a process's mappings, so past some number of them blocks share windows. */
    atomic_uint lone_blocks, window_count;
    struct stream_window windows[MOST_WINDOWS];
};

/* A succession of blocks with one writer. Zero is a valid, empty chain. */
struct chain {
    struct block_header *block;
    uint32_t used, checksum;
    uint64_t total_size;
};

/* Whether a record with `size` bytes of payload fits in the current block. */
bool chain_has_room(const struct chain *chain, size_t size);

/* Moves to a new block with room for `size` bytes. On failure the current block stays. */
bool chain_grow(struct chain *chain, struct stream *stream, enum block_kind kind, size_t size);

/* The record must fit. */
void chain_append(struct chain *chain, enum record_type type, const uint8_t *payload, size_t size);

/* Takes back the records since the block's commit word was `commit`. */
void chain_roll_back(struct chain *chain, uint64_t commit);

/* Puts private memory in the current block's place, so that what is appended goes nowhere. */
void chain_detach(const struct chain *chain, const struct stream *stream);

/* Unmaps the current block and empties the chain. */
void chain_release(struct chain *chain, struct stream *stream);
