/* The library routines that --comm accounts for as a whole, from their arguments and results. They
 * run unchanged, but their own accesses are not counted: those overlap, overshoot and keep books.
 */
#pragma once

#include "collector/tracer/communication/tables.h"

enum { ROUTINE_ARGUMENTS = 4 };

struct routine_call {
    const struct routine *routine;
    struct comm_actor *caller;
    uint64_t arguments[ROUTINE_ARGUMENTS], result;
    /* For realloc: the block that it was given, and where its stamps are now. */
    struct heap_block *block;
    Addr stamps;
};

/* Both hooks run while the routine's frame is the top one. Only `begin` may be NULL. */
struct routine {
    const char *names; /* its symbols, each followed by a space */
    void (*end)(const struct routine_call *call);
    void (*begin)(struct routine_call *call);
    uint8_t width;   /* for a string routine, the bytes in a character */
    bool is_bounded; /* its last argument limits the characters */
};

/* Each ends with a zeroed element. */
extern const struct routine string_routines[], heap_routines[];

/* Notes a new block, which the top frame's caller has asked for. */
void comm_allocate(Addr address, size_t size);

/* Must be called before another thread runs, since that may reuse what a realloc has given up. */
void comm_heap_yield(void);

/* A realloc that is being unwound, and will not end. */
void comm_heap_abandon(const struct routine_call *call);

/* The characters before the first NUL or unreadable one, up to `most`. */
size_t comm_string_length(Addr string, size_t width, size_t most);
