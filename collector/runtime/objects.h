/* The table of loaded files and regions of generated code, each recorded in the stream.
 *
 * We do not see dlopen return, since it finds libraries relative to its caller. A new library is
 * discovered when a sample first meets it. One that may have been unloaded is checked after any
 * dlclose, before its memory is read, and from time to time. Look-ups take no lock. */
#pragma once

#include "common/unwind/target.h"

enum { RECENT_OBJECTS = 8 };

/* How sure a caller is that an address holds code, and so how hard to look for it. */
enum certainty { CODE_GUESSED, CODE_LIKELY, CODE_CERTAIN };

/* One thread's shortcuts into the table. Zero is empty. */
struct recent_objects {
    struct object *entry[RECENT_OBJECTS];
    uint32_t next;
};

/* Reads what is loaded now. If that is `permanent`, it is never checked again. */
void objects_init(bool permanent);

/* Records the inherited objects in a child's new stream. */
void objects_after_fork(void);

/* Gives the file at `address` rules of its own, before there are threads. Where a second mapping of
 * it is asked, its `bias` is the distance from the first. Returns the file, or NULL. */
const struct code_object *objects_use_rules(uint64_t address, own_rule_finder *finder);

/* Drops the rules that were cached for such files, since `finder` has learnt more. */
void objects_renew_rules(own_rule_finder *finder);

/* Around dlclose. */
void objects_begin_unload(void);
void objects_end_unload(void);

/* The rest need all signals blocked. */

/* The code at `address`, or NULL. Marks it as sampled. */
const struct code_object *objects_find_code(struct recent_objects *recent, uint64_t address,
                                            uint64_t now, enum certainty certainty);

/* Whether the object is still mapped. */
bool objects_confirm(const struct code_object *code);

/* Whether `address` lies in a loaded ELF file, whose symbols are then wanted. */
bool objects_hold_data(uint64_t address, uint64_t now, bool may_discover);

/* Changes whenever an address may have come to mean other code. */
uint64_t objects_generation(void);

/* Changes after each dlclose. */
uint64_t objects_unloads(void);

/* A number that no other mapping of this stream has. */
uint64_t objects_new_id(void);

/* The load bias of that file, if it is loaded. */
bool objects_find_file(uint64_t device, uint64_t inode, uint64_t *bias);
