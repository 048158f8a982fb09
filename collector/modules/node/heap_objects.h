/* Reads the objects in V8's heap that say where code came from.
 *
 * Call these only while V8 reports new code, when no object moves, and only if v8.has_layout.
 * An object is a tagged pointer, and 0 is none. Each function checks the types of what it follows,
 * and accepts 0. */
#pragma once

#include "common/base/bytes.h"
#include "common/base/chars.h"

uint64_t v8_function_script(uint64_t function);

/* Unique in its script. */
uint32_t v8_function_number(uint64_t function);

/* Unique in its isolate. */
uint32_t v8_script_id(uint64_t script);

/* What is added to its line numbers. */
int32_t v8_script_line_offset(uint64_t script);

/* Adds its name or URL as UTF-8, if it has one. */
void v8_script_add_name(uint64_t script, struct chars *name);

/* Writes the length of each line, and returns the new end. Writes nothing if they may not fit. */
uint8_t *v8_script_put_lines(uint64_t script, uint8_t *out, const uint8_t *limit);

/* See enum v8_part. What the code lacks is empty. */
struct code_tables {
    struct cursor positions, bytecode, steps;
    uint64_t origin; /* of optimised code, for the two functions below */
};

/* Each takes the address of the first instruction. */
struct code_tables v8_tables_of_bytecode(uint64_t start);
struct code_tables v8_tables_of_machine_code(uint64_t start);

struct inlining {
    uint64_t position; /* of the call, as V8 encodes it */
    uint64_t function; /* that was called; 0 if unknown */
};

uint32_t v8_inlining_count(uint64_t origin);

/* `host` is the function whose code it is. */
struct inlining v8_inlining_at(uint64_t origin, uint32_t index, uint64_t host);
