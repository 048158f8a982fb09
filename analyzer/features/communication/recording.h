/* What one process image recorded under --comm, still as addresses. The records are untrusted: one
 * that makes no sense is counted and left out, so every index in the result is valid. */
#pragma once

#include "common/format/comm_format.h"
#include "common/store/stream_index.h"

/* An instruction in one thread, or a task. The first FIXED_ACTORS are all zeros. */
struct comm_actor {
    uint64_t time, address;
    uint64_t call;   /* for a task, which call of the function at `address` it is, from 1; or 0 */
    uint32_t thread; /* as in its samples; 0 for another thread of the parent process */
};

/* A global, or all the heap blocks from one path of calls. The first FIXED_OBJECTS have no path. */
struct comm_object {
    enum comm_object_kind kind;
    uint32_t depth;
    uint64_t time, blocks, bytes;
    uint64_t path[LONGEST_ALLOCATION_PATH]; /* the global; or the calls, innermost first */
};

struct comm_access {
    uint32_t actor, object, last_writer;
    bool is_write;
    uint64_t bytes;
    uint64_t clock; /* orders the latest access of each record within the image */
};

struct comm_sizes {
    uint64_t shadow, tables, touched;
};

struct comm_recording {
    bool has_settings, has_stacks, has_ended;
    enum comm_mode mode;
    GArray *actors, *objects, *accesses;
    struct comm_sizes sizes;
    uint64_t damaged;                       /* blocks and records */
    GHashTable *actor_index, *object_index; /* by the stream's own numbers */
};

void comm_recording_free(struct comm_recording *recording);

/* NULL if the stream has no such blocks. */
struct comm_recording *comm_recording_read(const struct stream_index *stream);
