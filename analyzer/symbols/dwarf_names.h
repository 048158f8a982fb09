/* Names with their scopes, for functions that have no mangled name. gcc gives none to a function
 * that other units cannot call, such as a lambda or a template that is instantiated on one.
 *
 * An entry does not know its parent, so that is searched for from the unit's root. Only the entries
 * on the way have their children listed, and each only once. */
#pragma once

#include "analyzer/symbols/dwarf_access.h"

struct entry_names;

struct entry_names *entry_names_new(void);
void entry_names_free(struct entry_names *names);

/* Whether the unit's language writes scopes with "::". */
bool unit_has_scoped_names(struct entry root);

/* Much as a demangler would give it, but without parameters: "shop::open(int)::{lambda#1}::
 * operator()". NULL if the entry has no name. It lasts as long as `names`. */
const char *entry_names_find(struct entry_names *names, struct dwarf_file *file, uint64_t offset);
