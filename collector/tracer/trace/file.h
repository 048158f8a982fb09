/* Gathers a trace's pieces into blocks, and writes those several at a time. */
#pragma once

#include "collector/tracer/valgrind.h"

enum { TRACE_LONGEST_PIECE = 3 << 20, TRACE_READ_BEYOND = 32 };

struct piece_part {
    const uint8_t *bytes; /* TRACE_READ_BEYOND more must be readable */
    size_t size;
};

/* Drops what is held back. */
void trace_file_reset(void);

/* Both return false if the file cannot grow. */
bool trace_file_add(const struct piece_part *parts, size_t count);
bool trace_file_flush(void);
