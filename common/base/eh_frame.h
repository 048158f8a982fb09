/* Finds and splits the entries of .eh_frame, without interpreting their programs.
 *
 * All input is bounds-checked. Nothing is allocated: results point into the spans given. Safe in
 * a signal handler. */
#pragma once

#include "common/base/bytes.h"

enum { EH_ENCODING_OMITTED = 0xff };

/* One function, or one part of a function, with the facts of its common entry merged in. */
struct frame_description {
    uint64_t start, end;
    uint64_t exception_table; /* 0 if none */
    uint64_t code_factor;
    int64_t data_factor;
    uint64_t return_column;
    bool is_signal_frame;
    struct cursor common_program, program;
};

/* The search table of .eh_frame_hdr. */
struct frame_index {
    uint64_t address; /* of the section, which entries are relative to */
    uint64_t frames_address;
    const uint8_t *entries;
    uint32_t count;
};

/* Reads a DW_EH_PE-encoded pointer from a cursor inside `span`. */
uint64_t eh_read_pointer(struct cursor *cursor, const struct span *span, uint8_t encoding);

/* False if the section at `address` has no table in the usual encoding. */
bool frame_index_init(struct frame_index *index, const struct span *span, uint64_t address);

/* The description that covers `pc`, if any. */
bool eh_frame_find(const struct frame_index *index, const struct span *frames, uint64_t pc,
                   struct frame_description *found);

/* Yields the next description at or after *position, an address in `frames`; false at the end. */
bool eh_frame_next(const struct span *frames, uint64_t *position, struct frame_description *next);
