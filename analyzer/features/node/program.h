/* What one node process ran: its scripts, their functions, and the code that V8 made of those. It
 * comes from the stream's code blocks, or else from a jitdump that V8 wrote. */
#pragma once

#include "analyzer/features/node/code_names.h"
#include "analyzer/load/generated.h"

struct script {
    char *name;
    const struct source_file *file;
    int64_t line_offset;
    struct cursor line_lengths;
    GArray *line_ends; /* uint64_t; NULL until it is needed */
    /* For translation.h. The first is set until then, if it claims to be all of a file. */
    const struct load_object *whole_file;
    bool is_translated;
};

struct js_function {
    struct source_function source;
    struct script *script; /* NULL if its lines are unknown */
};

/* The detail of each struct jit_code. */
struct v8_code {
    struct program *program;
    enum code_sort sort;
    struct js_function function;
    struct cursor positions, bytecode, steps, inlinings; /* see enum v8_part */
};

struct program {
    uint64_t major;             /* version of V8; 0 for a jitdump */
    struct load_object *engine; /* the file that has V8, or NULL */
    GStringChunk *names;
    GPtrArray *codes;      /* struct v8_code */
    GHashTable *scripts;   /* struct script, by key */
    GHashTable *functions; /* struct js_function, by function_key */
    GHashTable *files;     /* the struct source_file of all its functions */
    bool has_sought_sizes;
    GBytes *bytecode_sizes; /* V8's table of them, or NULL */
};

/* Gives NULL unless the image ran node. */
struct program *node_program_read(struct catalog *catalog, struct image *image);
void node_program_free(struct program *program);

const struct js_function *node_program_function(const struct program *program, uint64_t script,
                                                uint64_t number);
