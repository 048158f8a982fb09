/* Finds the piece of generated code that holds an address, by reading HotSpot's code cache.
 *
 * Takes no lock and never faults, whatever the address: only committed parts of the cache are read
 * directly. A piece that is on the calling thread's stack cannot change meanwhile. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum blob_kind {
    BLOB_STUB,
    BLOB_UPCALL,       /* a stub that native code calls */
    BLOB_CONTINUATION, /* stubs that stand for a virtual thread's frames in the heap */
    BLOB_DEOPTIMISER,
    BLOB_INTERPRETER,
    BLOB_METHOD,
};

struct blob {
    enum blob_kind kind;
    uint32_t frame_size; /* in bytes, with the return address; 0 if it has no fixed frame */
    uint64_t method;     /* the address of a BLOB_METHOD's Method */
    struct blob_name *name;
};

bool code_cache_holds(uint64_t address);
bool code_cache_find(uint64_t address, struct blob *blob);

/* Names one of the routines that share a blob. Not for signal handlers. */
void code_cache_name_routine(const char *text, uint64_t start, uint64_t size);

/* The number of the fact that names the stub at `address`, which the stream then has; or 0. */
uint32_t code_cache_stub_number(const struct blob *blob, uint64_t address);
