/* Turns the pieces of one stream's trace, which are untrusted, into entries. It makes neither
 * blocks nor their numbers. After a missing or malformed piece it gives an ENTRY_GAP, and goes on
 * from the next restart. Memory follows the code between two restarts. */
#pragma once

#include "analyzer/features/trace/entry.h"

struct trace_decoder;

struct trace_decoder *trace_decoder_new(struct trace_code *code, trace_consumer *consume,
                                        void *context);
void trace_decoder_free(struct trace_decoder *decoder);

/* Takes the payload of a RECORD_TRACE_PIECE. */
void trace_decoder_read(struct trace_decoder *decoder, struct cursor piece);

/* Says that a piece could not be read. */
void trace_decoder_lose(struct trace_decoder *decoder);

/* Of the last piece read. */
enum trace_machine trace_decoder_machine(const struct trace_decoder *decoder);
