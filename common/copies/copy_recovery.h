/* Works out the registers that a walk lacks when it starts from the stack pointer and the PC alone,
 * which is all that the kernel tells of a blocked thread. Not for signal handlers. */
#pragma once

#include "common/unwind/target.h"

/* For a walk_target whose objects code_file_place gave. Like those objects, it is for one thread at
 * a time. */
register_recoverer recover_register;
