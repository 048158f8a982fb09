/* The few things that we ask of libdwarf, the same for its old interface (20210528) and its new. */
#pragma once

#include "analyzer/symbols/dwarf_file.h"
#include "analyzer/symbols/range_list.h"

/* A debugging entry, and the file that it is in. */
struct entry {
    struct dwarf_file *file;
    Dwarf_Die die; /* NULL for none */
};

void entry_release(struct entry *entry);
#define auto_entry __attribute__((cleanup(entry_release))) struct entry

/* The root of the next unit; after the last, none, and the next call starts again. *id is set to
 * the identifier that ties the halves of a split unit, or 0. */
struct entry dwarf_file_next_unit(struct dwarf_file *file, uint64_t *id);

struct entry entry_at(struct dwarf_file *file, uint64_t offset);
struct entry entry_child(struct entry entry);
/* Releases the entry and makes it its next sibling. */
void entry_advance(struct entry *entry);
/* The entry that an attribute refers to, perhaps in the shared file. */
struct entry entry_follow(struct entry entry, Dwarf_Half attribute);
/* The entry that this one is a copy or the definition of. */
struct entry entry_origin(struct entry entry);
enum { MAX_ORIGIN_LINKS = 8 }; /* in a damaged file they may go round in a circle */

Dwarf_Half entry_tag(struct entry entry);
uint64_t entry_offset(struct entry entry);
uint64_t entry_unit_offset(struct entry entry);
bool entry_number(struct entry entry, Dwarf_Half attribute, uint64_t *number);
/* NULL if absent. It lasts as long as the file is open. */
const char *entry_string(struct entry entry, Dwarf_Half attribute);
const char *entry_linkage_name(struct entry entry);

/* What a unit's range lists are relative to. */
struct range_base {
    uint64_t address;
    /* For a split unit of DWARF 4, the lists are in the skeleton's file, from this offset. */
    struct entry skeleton;
    uint64_t offset;
    struct range_lists lists;
};

/* For the unit with that root or, if `split` is not NULL, for its other half in that file. */
struct range_base range_base_of(struct entry root, const struct dwarf_file *split);

/* Adds the entry's code to `ranges`. False if it has ranges that could not be read. */
bool entry_add_ranges(struct entry entry, const struct range_base *base, GArray *ranges,
                      uint64_t value);
