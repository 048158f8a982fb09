/* Finds and archives the jitdump files that a process wrote. */
#pragma once

#include "common/store/stream_index.h"

enum { JIT_DUMP_MAGIC = 0x4a695444, JIT_DUMP_HEADER_SIZE = 40 };

/* The fullest copy of the dump: the archive's, the original, or one beside a perf.data file. -1 if
 * there is none, or a later process has written over it. */
int jit_dump_open(const char *experiment, const struct stream_index *stream,
                  const struct recorded_dump *dump);

/* Copies the stream's dumps to the archive of `target`, which may be `experiment`. One that is not
 * found is no error. */
bool jit_dumps_archive(const char *experiment, const struct stream_index *stream,
                       const char *target, GError **error);
