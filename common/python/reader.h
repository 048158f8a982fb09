/* Reads the interpreter's memory, with as much care as what is known about a pointer calls for.
 * A reader serves one sample. All of this folder reads through one, and is safe in a signal handler
 * if the reader's functions are. */
#pragma once

#include "common/base/bytes.h"

enum care {
    CARE_NONE,  /* the object is known to be alive */
    CARE_PROBE, /* it may be garbage, so the kernel is asked whether its pages can be read */
    CARE_COPY,  /* it may be unmapped at any moment, or is in another process */
};

enum { LARGEST_VIEW = 1 << 20, PROBED_PAGES = 16, PROBED_PAGE_SIZE = 4096 };

struct reader {
    enum care care;
    /* False unless all of it can be read. Never faults. */
    bool (*read)(struct reader *, uint64_t address, void *out, size_t size);
    bool (*is_readable)(uint64_t page); /* for CARE_PROBE */
    struct span own_stack, own_frames;  /* need no probe */
    uint64_t probed[PROBED_PAGES];
    uint8_t *copy; /* room for LARGEST_VIEW bytes */
};

/* The bytes, until the next view; NULL if they cannot be read, or are too many. */
const uint8_t *reader_view(struct reader *reader, uint64_t address, uint64_t size);

static inline uint64_t word_in(const uint8_t *view, uint32_t offset)
{
    uint64_t word;
    __builtin_memcpy(&word, view + offset, sizeof word);
    return word;
}

static inline int32_t int_in(const uint8_t *view, uint32_t offset)
{
    int32_t number;
    __builtin_memcpy(&number, view + offset, sizeof number);
    return number;
}

/* 0 if it cannot be read. */
static inline uint64_t reader_word(struct reader *reader, uint64_t address)
{
    const uint8_t *view = reader_view(reader, address, sizeof(uint64_t));
    return view ? word_in(view, 0) : 0;
}

/* The same, as if with CARE_COPY. It leaves the last view alone. */
static inline uint64_t reader_copy_word(struct reader *reader, uint64_t address)
{
    uint64_t word;
    return reader->read(reader, address, &word, sizeof word) ? word : 0;
}
