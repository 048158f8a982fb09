/* The code that one process generated, as its compiler reported it over time.
 *
 * Each piece has a place of its own, which is its address in the table's load object. That is its
 * address in the process, unless other code had that at some time. A reader adds the pieces and
 * then seals the table. From then on jit_table_locate is safe for concurrent use. */
#pragma once

#include "analyzer/symbols/debug_info.h"
#include "analyzer/symbols/tenancies.h"
#include "common/code/instruction.h"

/* Of the code from `offset` up to the next row's. */
struct jit_row {
    uint64_t offset;
    struct source_place place;
    uint32_t inlining; /* for the describer */
};

struct jit_code {
    const char *name;
    uint64_t start, size, time; /* of its first load */
    const uint8_t *bytes;       /* NULL if they were not kept */
    struct cursor lines;        /* a jitdump's entries */
    bool is_bytecode;
    const char *tier; /* how it was compiled, such as "optimised"; or NULL */
    void *detail;     /* for the describer */
    uint64_t place;
    GArray *rows; /* struct jit_row, in order; NULL until they are needed */
};

struct jit_table;
struct load_object;

/* What a reader knows about its code. Every file is a source object's (load/source_objects.h). */
struct jit_describer {
    void (*add_rows)(struct jit_table *table, const struct jit_code *code, GArray *rows);
    /* Appends a struct source_frame for the code's function, and one for each call that is inlined
     * at `row`, which may be NULL. */
    void (*add_frames)(const struct jit_code *code, const struct jit_row *row, GArray *frames);
};

struct jit_table {
    GArray *codes;                           /* struct jit_code */
    GArray *tenancies;                       /* struct tenancy */
    const struct architecture *architecture; /* or NULL */
    const struct jit_describer *describer;
    /* The source object that a file of its lines belongs to. */
    struct load_object *(*object_of)(const struct source_file *file);
    bool has_other_clock; /* than the samples, so reused addresses cannot be told apart */
    bool has_gap;         /* later reports are lost */
    char *problem;        /* for the user, or NULL */
    GPtrArray *buffers;   /* GBytes that the codes point into */
    GHashTable *files;    /* of a jitdump's lines: from a path to its struct source_file */
    uint64_t line_shift;  /* what a jitdump's writer has added to the addresses of its lines */

    GHashTable *by_start; /* until it is sealed */
    struct tenancies *index;
    GPtrArray *by_place; /* the codes */
    bool reuses_addresses;
    uint64_t known_until; /* after this time, any address may have had other code */
};

struct jit_table *jit_table_new(void);
void jit_table_free(struct jit_table *table);

/* Each passes over what has no size, or lies beyond the address space. */
void jit_table_add(struct jit_table *table, const struct jit_code *code);
void jit_table_move(struct jit_table *table, uint64_t from, uint64_t to, uint64_t size,
                    uint64_t time);

void jit_table_seal(struct jit_table *table);

static inline struct jit_code *jit_code_at(const struct jit_table *table, guint index)
{
    return &g_array_index(table->codes, struct jit_code, index);
}

struct jit_location {
    const struct jit_code *code; /* NULL if none is known to have been there */
    uint64_t place;
    bool is_lasting; /* the answer is the same at any time */
};

struct jit_location jit_table_locate(const struct jit_table *table, uint64_t address,
                                     uint64_t time);

/* The piece that holds `place`, or NULL. */
struct jit_code *jit_table_find(const struct jit_table *table, uint64_t place);

/* As debug_info_frames. */
void jit_table_frames(struct jit_table *table, uint64_t place, GArray *frames);
