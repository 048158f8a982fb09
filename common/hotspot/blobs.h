/* Finds the *blob*, the piece of generated code, that holds an address in HotSpot's code cache.
 *
 * Never faults, whatever the address: only committed parts of the cache are read. A blob that is on
 * a stack cannot change while that thread stands still. Safe in a signal handler. */
#pragma once

#include "common/hotspot/layout.h"

/* How the names start of the blobs that hold many routines, and are never freed. */
#define ROUTINES "StubRoutines"

enum { BLOB_NAME_SIZE = 64 };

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
    void *name;          /* whatever the JVM's `find_blob` keeps about it */
};

bool code_cache_holds(const struct hotspot *jvm, uint64_t address);

/* The address of the CodeBlob, or 0. */
uint64_t blob_start(const struct hotspot *jvm, uint64_t address);

/* Blobs of a kind share one string, whose address is at `blob_name`. */
enum blob_kind blob_kind_named(const char *text);

struct blob blob_read(const struct hotspot *jvm, uint64_t start, enum blob_kind kind, void *name);
