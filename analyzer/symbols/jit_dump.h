/* Reads a jitdump: the file in which a compiler tells perf of the code that it generates. The file
 * is untrusted, and may end in the middle of a record. */
#pragma once

#include "analyzer/symbols/jit_table.h"

/* A forked child has what its parent loaded before, and what it has loaded itself. */
struct jit_dump_reader {
    uint64_t pid, fork_time; /* the latter is UINT64_MAX unless the dump is inherited */
    uint64_t end_time;       /* of the process, or UINT64_MAX */
};

enum jit_dump_state { JIT_DUMP_WHOLE, JIT_DUMP_CUT_SHORT, JIT_DUMP_UNREADABLE };

/* Adds its code to the table, which then keeps `contents`. Each path of its lines becomes a key of
 * the table's `files`, for the caller to give a value. */
enum jit_dump_state jit_dump_read(GBytes *contents, struct jit_dump_reader reader,
                                  struct jit_table *table);

extern const struct jit_describer jit_dump_describer;
