/* Finds the piece of generated code that holds an address, by reading HotSpot's code cache.
 *
 * Takes no lock and never faults, whatever the address: only committed parts of the cache are read
 * directly. A piece that is on the calling thread's stack cannot change meanwhile. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum blob_kind {
    BLOB_STUB,
    BLOB_UPCALL, /* a stub that native code calls */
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

/* The number of the fact that names a stub, which the stream then has. */
uint32_t code_cache_stub_number(const struct blob *blob);
