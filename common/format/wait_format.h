/* What the subjects of the wait metrics mean, as stacktally-experiment(5) specifies. */
#pragma once

#include <stdint.h>

/* For the sync metrics, a sample's subject is the lock's address, and its detail is this. */
enum lock_kind {
    LOCK_MUTEX,
    LOCK_RWLOCK,
    LOCK_CONDITION,
    LOCK_SEMAPHORE,
    LOCK_BARRIER,
    LOCK_JOIN, /* has no address */
    LOCK_FUTEX,
    LOCK_KINDS
};

enum { LOCK_PLACE_SHIFT = 4, LOCK_HOLDER_SHIFT = 6, HELD_TAGS_SHIFT = 28 };

/* `place` is an enum data_place. `holder` is the kernel's ID of the awaited thread, or 0. */
static inline uint64_t lock_detail(enum lock_kind kind, uint64_t place, uint32_t holder)
{
    return kind | place << LOCK_PLACE_SHIFT |
           (holder << LOCK_HOLDER_SHIFT) % (1U << HELD_TAGS_SHIFT);
}

static inline uint64_t lock_detail_kind(uint64_t detail)
{
    return detail % (1U << LOCK_PLACE_SHIFT);
}

static inline uint64_t lock_detail_place(uint64_t detail)
{
    return detail % (1U << LOCK_HOLDER_SHIFT) >> LOCK_PLACE_SHIFT;
}

static inline uint64_t lock_detail_holder(uint64_t detail)
{
    return detail % (1U << HELD_TAGS_SHIFT) >> LOCK_HOLDER_SHIFT;
}

/* The rest of an unfinished sample's detail, of either kind, is the tags of mutexes that its thread
 * took while others were waiting for them, and still holds. No tag is 0. */
enum { HELD_TAGS = 3, HELD_TAG_BITS = 12, HELD_TAG_MODULUS = 4093 };

static inline uint64_t held_tag_of(uint64_t address)
{
    return address % HELD_TAG_MODULUS + 1;
}

static inline uint64_t held_tag_at(uint64_t tags, unsigned index)
{
    return (tags >> index * HELD_TAG_BITS) % (1U << HELD_TAG_BITS);
}

/* For the io metrics, the subject is one of these, or the number of a RECORD_FILE. */
enum io_subject {
    IO_UNKNOWN,
    IO_SLEEP,
    IO_POLL,
    IO_CHILD,
    IO_SIGNAL,
    IO_NAME_LOOKUP,
    IO_SYNC, /* of mappings, or of every file */
    IO_SUBJECTS,
    IO_FIRST_FILE = 64,
};

/* What the bytes of a RECORD_FILE are: a path, or else a socket address. */
enum file_kind {
    FILE_PATH,
    FILE_PEER,     /* that the socket is connected to */
    FILE_BOUND,    /* of a socket without a peer */
    FILE_ACCEPTED, /* the local end of a connection that a client made */
};

#define SYNC_WAIT_NAME "sync-wait"
#define SYNC_COUNT_NAME "sync-count"
#define SYNC_BLAME_NAME "sync-blame"
#define IO_WAIT_NAME "io-wait"
#define IO_READ_NAME "io-read"
#define IO_WRITTEN_NAME "io-written"
