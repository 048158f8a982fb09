/* The ways past a frame that no table describes. Each step replaces `registers` by the caller's, or
 * returns false and leaves them alone. Safe in a signal handler. */
#pragma once

#include "common/unwind/rule.h"
#include "common/unwind/target.h"

/* Whether a function could have been told to return to `address`. */
bool is_return_address(struct walk_target *target, uint64_t address, bool is_guess);

/* Applies a rule that may be wrong, if it leads somewhere plausible. */
bool try_rule(struct walk_target *target, struct registers *registers, const struct rule *rule,
              bool is_guess);

/* For interrupted code that was generated, and so may have no frame yet. It may change, so a copy
 * is analysed. */
bool step_by_copied_code(struct walk_target *target, struct registers *registers);

bool step_by_frame_pointer(struct walk_target *target, struct registers *registers);

/* Takes the first word that follows a call, which a call that ended long ago may have left. */
bool step_by_scanning(struct walk_target *target, struct registers *registers);
