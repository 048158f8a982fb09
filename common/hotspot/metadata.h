/* Reads what JVMTI would tell of a method: its names, its lines, and the calls inlined in its code.
 *
 * Only for a JVM in another process that `knows_methods`. Any address may be stale or false. */
#pragma once

#include "common/hotspot/facts.h"
#include "common/hotspot/layout.h"

/* The addresses of a Method's parts. The last four are Symbols, and `file` may be 0. */
struct method_parts {
    uint64_t constants, pool, class;
    uint64_t name_slot; /* in the pool */
    uint64_t bytecode, bytecode_size;
    uint64_t class_name, name, descriptor, file;
};

bool method_read(const struct hotspot *jvm, uint64_t method, struct method_parts *parts);

/* Each gives "" and false if it cannot be read. The second spells a class's name as JVMTI does. */
bool symbol_read(const struct hotspot *jvm, uint64_t symbol, char text[MAX_FACT_TEXT]);
bool symbol_read_signature(const struct hotspot *jvm, uint64_t symbol, char text[MAX_FACT_TEXT]);

void method_put_lines(const struct hotspot *jvm, const struct method_parts *parts,
                      struct line_writer *lines);

/* The addresses of a compiled method's tables. A *place* is a PcDesc, which gives the scope of the
 * instructions that end at its PC. */
struct compiled_parts {
    uint64_t method, code, places, places_end, scopes, metadata;
    /* A frame that awaits deoptimisation returns to one of these, and keeps its former return
     * address at that offset. */
    uint64_t deoptimisers[2], original_pc;
};

struct compiled_parts compiled_read(const struct hotspot *jvm, uint64_t blob);

enum { MAX_SCOPES = 256 };

struct scope {
    uint64_t method;
    uint32_t position; /* as in a struct java_word */
};

/* The Java frames of the instruction that holds `address`, innermost first, or none. Those of a
 * later instruction serve unless it `must_end_there`. */
uint32_t compiled_scopes(const struct hotspot *jvm, const struct compiled_parts *parts,
                         uint64_t address, bool must_end_there, struct scope scopes[MAX_SCOPES]);
