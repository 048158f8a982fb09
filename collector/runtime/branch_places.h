/* Readies a sample's branch stack for the stream. */
#pragma once

#include "collector/runtime/objects.h"
#include "common/format/sample.h"

/* Makes sure that the stream says what each end of each branch points into, and takes out the
 * branches of the runtime itself. Returns how many are left. Needs all signals blocked. */
uint32_t branches_place(struct recent_objects *recent, struct branch *branches, uint32_t count,
                        uint64_t now);
