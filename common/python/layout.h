/* Where one version of CPython keeps what a walk reads: byte offsets, the same on x86-64 and
 * aarch64. An offset that a version lacks is 0. */
#pragma once

#include "common/python/line_table.h"

/* How frames are shared out among the evaluators on the machine's stack. */
enum pairing {
    PAIR_BY_COUNT,       /* each has one frame */
    PAIR_BY_CFRAME,      /* each keeps its innermost frame in a struct on the machine's stack */
    PAIR_BY_ENTRY_FRAME, /* the outermost frame of each is a dummy on the machine's stack */
};

enum {
    THREAD_PREVIOUS = 0,
    THREAD_NEXT = 8,
    THREAD_INTERPRETER = 16,
    THREAD_READ_SIZE = 320, /* covers every member that is read */
    CHUNK_TOP = 8,          /* from the thread's pointer to its chunk of frames */
    CHUNK_END = 16,
    OWNED_BY_THREAD = 0,
    OWNED_BY_EVALUATOR = 3, /* and any higher owner */
    LAST_OWNER = 4,
    USUAL_CHUNK = 16384,
};

struct layout {
    uint8_t minor;
    enum pairing pairing;
    enum line_format line_format;
    struct {
        uint16_t finalizing, interpreters, gil;
    } runtime;
    struct {
        uint16_t next, threads, gil_pointer;
    } interpreter;
    struct {
        uint16_t id, top; /* the innermost frame or cframe */
        uint16_t chunk, base_frame;
    } thread;
    struct {
        uint16_t frame, previous;
    } cframe;
    struct {
        uint16_t previous, code, position, owner, is_entry, state, bytecode_copy, size;
        uint8_t running;       /* its state then */
        uint8_t position_unit; /* in bytes; 0 if the position is a pointer */
    } frame;
    struct {
        uint16_t name, file, first_line, lines, bytecode, bytecode_copies;
        uint16_t local_count, stack_size, first_traceable;
    } code;
    struct {
        uint16_t type, size, bytes, type_name, type_size;
    } object;
    struct {
        uint16_t length, state, ascii, other;
        uint8_t kind_shift; /* three bits of the state; is_compact and is_ascii follow */
    } text;
    struct {
        uint16_t holder, is_locked, condition;
    } gil;
};

/* False if Python 3.`minor` is not known. From 3.13 on, the members of `runtime` and the lists of
 * `interpreter` are left for the caller to find, since they move between patch releases. */
bool layout_of(uint32_t minor, bool is_free_threaded, struct layout *layout);
