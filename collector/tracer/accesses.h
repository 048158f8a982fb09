/* Finds the reads and writes in a statement of VEX's IR. */
#pragma once

#include "collector/tracer/mode.h"
#include "common/base/bytes.h"

enum { MOST_ACCESSES = 16 };

/* Those of the translation's current statement, which is in `out` already. Returns their number. */
size_t accesses_find(struct translation *translation, struct access found[MOST_ACCESSES]);

/* The current instruction from its opcode or its VEX prefix on. */
struct cursor x86_opcode(const struct translation *translation);
