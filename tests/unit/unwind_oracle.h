/* One step by libunwind, in remote mode, to compare ours with. */
#pragma once

#include "common/unwind/registers.h"
#include "common/unwind/target.h"

/* Loads libunwind. Linking it would replace the C++ unwinder. */
bool oracle_init(void);

/* Like full_step. */
bool oracle_step(struct walk_target *target, const struct code_object *object, uint64_t lookup,
                 struct registers *registers);
