/* The program's load objects and their symbols. Each is written to the stream as a mapping.
 *
 * Valgrind's own reader of symbols and DWARF is switched off, since it is slow and gives up on some
 * compilers' output, so VG_(get_fnname) and its kin know nothing. These come from .symtab, .dynsym
 * and the separate debug file. */
#pragma once

#include "collector/tracer/valgrind.h"
#include "common/format/process_encoder.h"

enum symbol_kind { SYMBOL_FUNCTION, SYMBOL_IFUNC /* its resolver */, SYMBOL_DATA };

struct guest_symbol {
    Addr start, end;  /* in memory */
    const char *name; /* as in the file: mangled, and perhaps with @VERSION */
    enum symbol_kind kind;
    bool is_label; /* local and without a type: perhaps only a place inside a function */
};

/* It and its symbols last until it is unmapped. */
struct object {
    struct object *next;
    struct mapping_facts facts;
    struct guest_symbol *symbols; /* by start, and then one of zeros; an alias is a symbol too */
    size_t symbol_count;
    bool was_run;
    struct object_files *files;
};

/* NULL if there is none. Generated code has an object once it has run. */
const struct object *object_at(Addr address);
const struct object *object_within(Addr start, Addr end); /* any that has a part there */

/* The first of the symbols that start nearest below the address and hold it, or NULL. Its aliases
 * follow it. */
const struct guest_symbol *function_at(Addr address);
const struct guest_symbol *variable_at(Addr address);

/* Demangled, and valid until the next call. */
const char *symbol_readable_name(const struct guest_symbol *symbol);

/* The rest is for the core. */

struct guest_extent {
    Addr start, end;
};

/* The function that holds the address, by its symbol or else by its unwind entry; or zeros. */
struct guest_extent function_extent(Addr address);

/* Whether the address is in the resolver of an IFUNC. */
bool is_in_resolver(Addr address);

/* Looks for ELF files among the executable mappings of that range. */
void objects_discover(Addr start, Addr end);
void objects_forget(Addr start, Addr end);

/* Code at this address is about to run. */
void objects_note_running(Addr address);

/* Writes the mappings again, to a child's new stream. */
void objects_after_fork(void);

/* Changes whenever an object comes or goes. */
extern uint32_t objects_generation;
