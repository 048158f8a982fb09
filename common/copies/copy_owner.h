/* The function whose frame an instruction runs in, and the ways into it. Each answer is worked out
 * once for a file. Not for signal handlers. */
#pragma once

#include "common/copies/copy_layout.h"

#include <glib.h>

struct owner {
    uint64_t entry; /* without the bias */
    struct layout *layout;
    bool has_looked_for_address, is_address_used;
};

/* What is known of one file. Zero is nothing. */
struct owners {
    GHashTable *by_entry, *by_address;
};

void owners_clear(struct owners *owners);

/* Here and below, code_file_place gave the object. Its file keeps the result. */
struct owners *code_object_owners(const struct code_object *object);

/* The function that leads to `address`, which may be in its cold part; NULL if none is found. */
struct owner *owner_at(const struct code_object *object, uint64_t address);

/* Whether only direct calls can enter the function: it is not exported, nothing jumps to it, and
 * neither code nor data holds its address. The first answer reads the whole file. */
bool is_only_called_directly(const struct code_object *object, struct owner *owner);
