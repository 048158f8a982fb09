/* Where one function sends control, read once for each file. */
#pragma once

#include "common/unwind/target.h"

#include <glib.h>

/* Addresses are offsets from the function's start. */
struct outline {
    GArray *exits;        /* uint64_t: the targets of its direct jumps and branches to other code */
    GArray *returns;      /* uint64_t: the end of each call */
    bool may_go_anywhere; /* by an indirect jump, or in bytes that cannot be decoded */
    bool is_partial;      /* it has such bytes, and what follows them is not listed */
};

struct outline *outline_read(const struct span *function);
void outline_free(void *outline);

/* Of a function in an object that code_file_place gave. That keeps it. */
const struct outline *code_object_outline(const struct code_object *object,
                                          const struct span *function);
