/* One step straight from the tables, with every general register: for the frames that do not fit a
 * compact rule. Safe in a signal handler. */
#pragma once

#include "common/unwind/registers.h"
#include "common/unwind/target.h"

/* Replaces `registers` by the caller's, using the tables at `lookup`. False leaves them alone. */
bool full_step(struct walk_target *target, const struct code_object *object, uint64_t lookup,
               struct registers *registers);
