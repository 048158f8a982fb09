/* The V8 that node was linked with: its public functions, and where its objects keep their fields.
 *
 * V8 exports most offsets for debuggers, as v8dbg_ symbols. The rest are known only for the
 * versions that have been tried, and on any other the heap is not read at all. */
#pragma once

#include "common/v8/interpreted.h"

struct isolate; /* one heap and its code: node has one for the main thread and one for each worker
                 */

/* v8::JitCodeEvent. */
struct code_event {
    enum { EVENT_ADDED, EVENT_MOVED } type; /* or others, which are about lines */
    enum { CODE_BYTECODE, CODE_MACHINE, CODE_WEBASSEMBLY } code_type;
    uint64_t start, size;
    const uint64_t *function; /* a handle of its SharedFunctionInfo, or NULL */
    const void *unused[2];
    union {
        struct {
            const char *text; /* without a terminator */
            size_t length;
        } name;
        uint64_t new_start;
        size_t line_info[3];
    };
    struct isolate *isolate;
};

/* In bytes from the start of an object, or as said. */
struct heap_layout {
    int32_t closure_function, function_script, function_number;
    int32_t bytecode_header, bytecode_positions;
    int32_t code_header; /* before the instructions */
    bool is_code_apart;  /* the header only points to the object that has the next two */
    int32_t code_origin, code_positions;
    int32_t literals_index, inlinings_index; /* elements of optimised code's origin */
    /* Instance types. */
    int32_t script_type, function_type, code_type, bytecode_type, array_type, debug_info_type;
    int32_t origin_types[2], byte_array_types[2];
};

struct engine {
    struct isolate *(*current_isolate)(void);
    void (*request_interrupt)(struct isolate *, void (*)(struct isolate *, void *), void *);
    void (*set_code_handler)(struct isolate *, int options, void (*)(const struct code_event *));
    void (*find_builtins)(struct isolate *, uint64_t *start, size_t *size);
    void (*find_code_range)(struct isolate *, uint64_t *start, size_t *size);
    uint32_t major, minor;
    struct v8_slots slots;
    int32_t function_slot; /* like those */
    uint64_t stub_marker;  /* what a builtin's frame has in place of a context */
    bool has_layout;
    struct heap_layout layout;
};

extern struct engine v8;

enum engine_support { ENGINE_ABSENT, ENGINE_UNUSABLE, ENGINE_USABLE };

/* Fills `v8`. Not for signal handlers. */
enum engine_support v8_find(void);
