/* Writes the operations of common/trace_format.h to the stream, until the trace is full. */
#pragma once

#include "collector/tracer/trace_shape.h"

/* Begins the stream's trace, and drops whatever is held back. */
void trace_open(void);

/* False once it is full, or cannot be written. Then the other functions do nothing. */
bool trace_is_open(void);

/* Some consecutive instructions of a shape that have run. */
struct run_part {
    struct trace_shape *shape;
    uint32_t first_step;
    uint32_t progress; /* at its end */
    uint32_t depth;
};

void trace_put_run(struct run_part part);
void trace_put_event(enum trace_operation operation, const uint64_t *fields, size_t count);

/* What follows is that thread's. */
void trace_put_thread(uint64_t number);

/* It is about to be freed. */
void trace_forget_shape(const struct trace_shape *shape);

void trace_flush(void);
