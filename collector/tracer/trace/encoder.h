/* Writes the operations of common/format/trace_format.h to the stream, until the trace is full. */
#pragma once

#include "collector/tracer/trace/shape.h"

/* Begins the stream's trace, and drops whatever is held back. */
void trace_open(void);

/* False once it is full, or cannot be written. Then no run may be put, and events are dropped. */
bool trace_is_open(void);

/* Puts runs from `run` on for as long as they are plain, and returns the first that it has left.
 * Adds their sites to *words. */
const struct logged_run *trace_put_plain_runs(const struct logged_run *run,
                                              const struct logged_run *end, size_t *words);

/* The instructions of a run from `first_step` up to its progress. */
void trace_put_part(struct logged_run run, uint32_t first_step);

/* Those words of the log. They must be the sites of what was put, in order. */
void trace_put_words(size_t first, size_t end);

/* Call when each run that was put has its words, after at most one log. */
void trace_end_batch(void);

void trace_put_event(enum trace_operation operation, const uint64_t *fields, size_t count);

/* What follows is that thread's. */
void trace_put_thread(uint64_t number);

void trace_flush(void);
