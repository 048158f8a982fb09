/* One unit's functions and the calls inlined in them, read a function at a time. */
#pragma once

#include "analyzer/symbols/dwarf_access.h"

/* A function, or a call inlined in one. */
struct scope {
    uint64_t offset; /* of its entry */
    uint32_t parent;
    uint64_t call_file, call_line;
};

struct scopes;

/* `root` and `base` must outlive the result. */
struct scopes *scopes_new(struct entry root, const struct range_base *base);
void scopes_free(struct scopes *scopes);

/* Appends to `chain` the scopes that hold `address`, outermost first. False if some ranges were
 * unreadable; then it gives the function alone, or nothing. */
bool scopes_find(struct scopes *scopes, uint64_t address, GArray *chain);
