/* How a process that writes a jitdump, perf's file of generated code, is recognised and recorded.
 * Such a process maps the file as executable, only to be noticed. Safe in a signal handler. */
#pragma once

#include "common/base/chars.h"
#include "common/format/process_encoder.h"

enum { MAX_JIT_DUMPS = 8 }; /* of one process */

enum jit_dump_flag {
    JIT_DUMP_IS_INHERITED = 1 << 0,    /* by a fork, so the parent goes on writing to it */
    JIT_DUMP_HAS_OTHER_CLOCK = 1 << 1, /* the stream's times are not CLOCK_MONOTONIC's */
};

struct jit_dump_facts {
    uint64_t time;  /* when it was first seen; with the next two, it tells one dump from another */
    uint64_t inode; /* 0 if unknown */
    const char *path;
    uint64_t flags;
};

static inline bool is_jit_dump_path(const char *path)
{
    const char *rest = chars_after(chars_base_name(path), "jit-");
    if (!rest || *rest < '0' || *rest > '9')
        return false;
    while (*rest >= '0' && *rest <= '9')
        rest++;
    return chars_equal(rest, ".dump");
}

static inline struct process_fields jit_dump_fields(const struct jit_dump_facts *dump)
{
    return (struct process_fields){
        RECORD_JIT_DUMP, 3, 1, {dump->time, dump->inode, dump->flags}, {record_text(dump->path)}};
}
