/* Reads one of the interpreter's frames, and the code object that it runs. */
#pragma once

#include "common/python/interpreter.h"
#include "common/python/reader.h"

struct python_frame {
    uint64_t address, previous, code, position;
    uint32_t bytecode_copy; /* without the GIL, a thread may run a copy of its own */
    uint32_t evaluator;     /* an index in the machine's stack; see chain.h */
    bool is_dummy;          /* an evaluator's entry frame, which runs nothing */
    bool is_entry;          /* the outermost of its run */
    bool is_running;        /* before 3.11: as far as its own flag has been set yet */
    bool is_in_chunk;       /* the thread's, and no generator's */
};

struct python_code {
    uint64_t name, file, lines; /* objects */
    uint64_t offset;            /* of the frame's instruction, in bytes */
    uint64_t frame_size;
    uint32_t first_line;
    bool has_begun;
};

/* Both are false if what is there is no such thing. */
bool frame_read(const struct layout *layout, struct reader *reader, uint64_t address,
                struct python_frame *frame);
bool frame_read_code(const struct interpreter *python, struct reader *reader,
                     const struct python_frame *frame, struct python_code *code);
