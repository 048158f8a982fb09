/* Variable-length integers, and the one cursor through which outside bytes are parsed.
 *
 * A read past the end yields zero and sets `failed` for good, so a parser may read a whole record
 * and check once. Safe in a signal handler. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum { MAX_VARINT_SIZE = 10 };

/* Bytes, and the address at which a program sees them. */
struct span {
    const uint8_t *bytes;
    uint64_t address;
    uint64_t size;
};

struct cursor {
    const uint8_t *at, *end;
    bool failed;
};

static inline bool span_contains(const struct span *span, uint64_t address)
{
    return address - span->address < span->size;
}

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    return (struct cursor){bytes, size ? (const uint8_t *)bytes + size : bytes, false};
}

/* From `address` to the end of the span; failed if the span does not hold it. */
static inline struct cursor cursor_at(const struct span *span, uint64_t address)
{
    if (!span_contains(span, address))
        return (struct cursor){.failed = true};
    return (struct cursor){span->bytes + (address - span->address), span->bytes + span->size,
                           false};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->at = cursor->end;
    cursor->failed = true;
}

/* Splits off the next `size` bytes. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size)
{
    if (cursor->failed || size > cursor_left(cursor)) {
        cursor_fail(cursor);
        return *cursor;
    }
    const struct cursor part = cursor_over(cursor->at, size);
    cursor->at = part.end;
    return part;
}

/* A little-endian integer of at most 8 bytes. */
static inline uint64_t cursor_fixed(struct cursor *cursor, size_t size)
{
    const struct cursor part = cursor_take(cursor, size);
    uint64_t value = 0;
    if (!part.failed)
        __builtin_memcpy(&value, part.at, size);
    return value;
}

static inline uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        const uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(cursor);
    return 0;
}

/* A length and that many bytes. */
static inline struct cursor cursor_string(struct cursor *cursor)
{
    return cursor_take(cursor, cursor_varint(cursor));
}

static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
    return bits >= 64 ? (int64_t)value : (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/* DWARF's signed LEB128. */
static inline int64_t cursor_sleb(struct cursor *cursor)
{
    const size_t before = cursor_left(cursor);
    const uint64_t value = cursor_varint(cursor);
    return cursor->failed ? 0 : sign_extend(value, (unsigned)(before - cursor_left(cursor)) * 7);
}

/* The wrapping difference of two addresses, folded so that small ones of either sign are short. */
static inline uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ (0 - (difference >> 63));
}

static inline uint64_t unzigzag(uint64_t folded)
{
    return folded >> 1 ^ (0 - (folded & 1));
}

static inline uint64_t cursor_difference(struct cursor *cursor)
{
    return unzigzag(cursor_varint(cursor));
}

static inline uint8_t *put_varint(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

static inline uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* A bijection in which every input bit moves about half of the output bits. */
static inline uint64_t mix64(uint64_t value)
{
    value = (value ^ value >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return value ^ value >> 32;
}
